// The primitives that every backend implements. The planner lowers all steps to these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "kernels/core/folds.h"
#include "kernels/core/offsets.h"
#include "server/plan/formula.h"
#include "server/plan/type.h"

namespace warpmill::plan {

// The folds of kernels/core/folds.h.
// clang-format off
#define WARPMILL_FOLDS(X)                                    \
  X(Sum) X(Count) X(Product) X(Min) X(Max) X(And) X(Or) X(Xor) \
  X(ArgMin) X(ArgMax) X(NanArgMin) X(NanArgMax)
// clang-format on

// kernels::folds::kind<type>. The elements are of that type too, except that Sum and Product take
// whatever converts to it exactly or by wrapping.
struct Fold {
  enum class Kind : uint8_t {
#define X(name) k##name,
    WARPMILL_FOLDS(X)
#undef X
  };
  Kind kind;
  Type type;

  // Whether the result is a Found, which takes two outputs: the index, and then the element.
  bool finds() const { return kind >= Kind::kArgMin; }

  WARPMILL_COMPARE_BY(Fold, kind, type);
};

// Calls `visit.template operator()<F>()` with the type that `fold` stands for.
template <class Visitor>
decltype(auto) VisitFold(Fold fold, Visitor&& visit) {
  using Result = decltype(visit.template operator()<kernels::folds::Sum<int>>());
  return VisitType(fold.type, [&]<class T>() -> Result {
    switch (fold.kind) {
#define X(name)                                                     \
  case Fold::Kind::k##name:                                         \
    if constexpr (requires { typename kernels::folds::name<T>; }) { \
      return visit.template operator()<kernels::folds::name<T>>();  \
    }                                                               \
    break;
      WARPMILL_FOLDS(X)
#undef X
    }
    std::unreachable();
  });
}

// outputs[0][i] = arrays[0][i], where either may be in any memory. It has no formula.
struct Copy {
  Type type;

  WARPMILL_COMPARE_BY(Copy, type);
};

// outputs[k][i] = result k at i.
struct Map {
  WARPMILL_COMPARE_BY(Map);
};

// *count = result 0, an INT64. The length is 1.
struct Tell {
  WARPMILL_COMPARE_BY(Tell);
};

// How a primitive's elements are cut into segments, to each of which it applies on its own.
enum class Cuts : uint8_t {
  kNone,
  kEven,  // Each has `size` elements, but the last may have fewer.
  // There are `size` of them, and their offsets are on the device at `aside`. If there is a `count`
  // they may be wrong, and the launch sets the words from there on, as kernels::Offsets says.
  kInt32,
  kInt64,
};

// Folds result k with folds[k], starting from Empty(), into the next one or two outputs. The folds
// are commutative. With cuts, an output has an element for each segment. Wrong offsets give any
// results, even what the outputs or the scratch held before, but no access out of range.
struct Reduce {
  std::vector<Fold> folds;
  Cuts cuts = Cuts::kNone;

  WARPMILL_COMPARE_BY(Reduce, folds, cuts);
};

// outputs[0][i] = the fold of result 0 up to i. The fold does not find. It starts from *aside, an
// element of the fold's type; or else from Empty() if exclusive and from Identity() if not. If
// there is a result 1, it is a BOOL, and the scan starts again at each element where it is true.
struct Scan {
  Fold fold;
  bool exclusive = false;
  bool reverse = false;

  WARPMILL_COMPARE_BY(Scan, fold, exclusive, reverse);
};

// The last result is a BOOL, the mask, and *count gets how often it is true. Each other result k
// goes to the next one or two outputs, which are not written past the last element that they get.
struct Select {
  enum class Mode : uint8_t {
    // Without folds[k], its elements where the mask is true. With folds[k], the fold, from Empty(),
    // of each run of elements from such a place up to the next; then the mask is true at index 0.
    kKeep,
    // There are no folds. The elements where the mask is false go to a second output.
    kPartition,
    // The places where the mask is true are in turn the first and the last of a span, and one that
    // has no last ends at `length`. Without folds[k], each span's first element. The only fold is
    // a count, of each span's places.
    kSpans,
  };
  std::vector<std::optional<Fold>> folds;
  Mode mode = Mode::kKeep;

  WARPMILL_COMPARE_BY(Select, folds, mode);
};

// The last result is a UINT64, the key. For each distinct key in ascending order, folds result k of
// its rows with folds[k], starting from Empty(), into the next one or two outputs, and gives the
// key in a last output. *count gets the number of keys. The folds are commutative, and there is at
// least one. Its columns may be read several times, and do not change.
//
// This is for few keys: it may give up, as it must past kMaxGroups, and then leaves *count zero.
// Whether it does depends on the operands alone.
struct Group {
  static constexpr int kMaxGroups = 2048;

  std::vector<Fold> folds;

  WARPMILL_COMPARE_BY(Group, folds);
};

// outputs[0] is on the device, and becomes `size` zeros. Then each index i changes the element at
// result 0, an INT64, unless that is out of range.
struct Scatter {
  enum class Mode : uint8_t {
    kCount,   // Adds 1 to an INT64.
    kLatest,  // Raises an INT64 to i + 1.
    kStore,   // Stores result 1. Of several for one element, any may win.
  };
  Mode mode;

  WARPMILL_COMPARE_BY(Scatter, mode);
};

// Sorts arrays[0] into outputs[0]. It has no formula. Every array is on the device, and an output
// is either apart from all inputs or exactly its own input.
struct Sort {
  enum class Payload : uint8_t {
    kNone,     // In the order of KeyOrder::Encode.
    kValues,   // Stably, by KeyOrder::EncodeTied; arrays[1] follows the keys into outputs[1].
    kIndices,  // Likewise, and outputs[1] gets the INT64 index that each key came from.
  };
  Type key;  // Not BOOL.
  bool descending = false;
  Payload payload = Payload::kNone;
  Type value{};  // For kValues.
  // With any, the keys have 4 or 8 bytes, the outputs are apart from the inputs, and an index still
  // counts from the start of the whole array. Wrong offsets give zeros.
  Cuts cuts = Cuts::kNone;
  bool wants_keys = true;  // If not, there is a payload, and outputs[0] may be left as anything.
  // A hint that the keys are the UINT32s below the length, each once, and that the sort is
  // ascending and of values. A backend may then just store each value at its key.
  bool keys_are_places = false;

  int OutputWidth(size_t k) const {
    return Width(k == 0 ? key : payload == Payload::kValues ? value : Type::kInt64);
  }

  WARPMILL_COMPARE_BY(Sort, key, descending, payload, value, cuts, wants_keys, keys_are_places);
};

using Primitive = std::variant<Copy, Map, Tell, Reduce, Scan, Select, Group, Scatter, Sort>;

template <class Kind>
bool Is(const Primitive& primitive) {
  return std::holds_alternative<Kind>(primitive);
}

inline bool HasFormula(const Primitive& primitive) {
  return !Is<Copy>(primitive) && !Is<Sort>(primitive);
}

// Whether each element of the outputs is written at most once, and never read.
inline bool WritesOnce(const Primitive& primitive) {
  return !Is<Scatter>(primitive) && !Is<Sort>(primitive);
}

struct Operation {
  Primitive primitive;
  Formula formula;

  WARPMILL_COMPARE_BY(Operation, primitive, formula);
};

// What is known of a launch before its job starts.
struct Forecast {
  const Operation* operation;
  std::optional<int64_t> length = {};
};

// What one launch of an operation works on. Arrays and outputs are aligned to their elements and no
// further, and do not overlap unless the primitive says so.
//
// A column, and an output of a primitive that WritesOnce(), may lie in a region that its client is
// rewriting. So an operation must stay within its memory even if two reads of a column differ, and
// never reads an output back.
struct Operands {
  int64_t length = 0;  // May be 0.
  std::span<const void* const> arrays;
  std::span<const uint64_t> constants;  // As made by ToWord().
  std::span<int64_t* const> signals;    // Words of Queue::signals().
  std::span<void* const> outputs;
  const void* aside = nullptr;  // For Scan, and for segments.
  int64_t* count = nullptr;     // For Select, Group, Tell and segments: a word of Queue::signals().
  int64_t size = 0;             // For Scatter, and for segments.
  std::span<std::byte> scratch;  // Device::ScratchBytes() of device memory, holding anything.

  kernels::Offsets OffsetsFor(Cuts cuts) const {
    if (cuts == Cuts::kEven) return {length, kernels::CeilDiv(length, size), size};
    return {.length = length,
            .segments = size,
            .narrow = cuts == Cuts::kInt32 ? static_cast<const int32_t*>(aside) : nullptr,
            .wide = cuts == Cuts::kInt64 ? static_cast<const int64_t*>(aside) : nullptr,
            .faults = count};
  }
};

}  // namespace warpmill::plan
