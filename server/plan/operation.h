// The primitives that every backend implements. The planner lowers all steps to these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "kernels/core/folds.h"
#include "server/plan/formula.h"
#include "server/plan/type.h"

namespace warpmill::plan {

// The folds of kernels/core/folds.h.
// clang-format off
#define WARPMILL_FOLDS(X)                                    \
  X(Sum) X(Product) X(Min) X(Max) X(And) X(Or) X(Xor)        \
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
    ABSL_UNREACHABLE();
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

// Folds result k with folds[k], starting from Empty(), into the next one or two outputs. The folds
// are commutative.
struct Reduce {
  std::vector<Fold> folds;

  WARPMILL_COMPARE_BY(Reduce, folds);
};

// outputs[0][i] = the fold of result 0 up to i. The fold does not find. It starts from *initial, an
// element of the fold's type; or else from Empty() if exclusive and from Identity() if not.
struct Scan {
  Fold fold;
  bool exclusive = false;
  bool reverse = false;

  WARPMILL_COMPARE_BY(Scan, fold, exclusive, reverse);
};

// The last result is a BOOL. Where it is true, each other result goes to the next place of its
// output; *count gets how many did. The outputs have room for `length` elements, and are not
// written past the count.
struct Select {
  WARPMILL_COMPARE_BY(Select);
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

  WARPMILL_COMPARE_BY(Sort, key, descending, payload, value);
};

using Primitive = std::variant<Copy, Map, Reduce, Scan, Select, Sort>;

template <class Kind>
bool Is(const Primitive& primitive) {
  return std::holds_alternative<Kind>(primitive);
}

inline bool HasFormula(const Primitive& primitive) {
  return !Is<Copy>(primitive) && !Is<Sort>(primitive);
}

struct Operation {
  Primitive primitive;
  Formula formula;

  WARPMILL_COMPARE_BY(Operation, primitive, formula);
};

// What one launch of an operation works on. Arrays and outputs are aligned to their elements and no
// further, and do not overlap unless the primitive says so.
//
// A column, and an output of a primitive with a formula, may lie in a region that its client is
// rewriting. So an operation must stay within its memory even if two reads of a column differ, and
// never reads an output back.
struct Operands {
  int64_t length = 0;  // May be 0.
  std::span<const void* const> arrays;
  std::span<const uint64_t> constants;  // As made by ToWord().
  std::span<int64_t* const> signals;    // Words of Queue::signals().
  std::span<void* const> outputs;
  const void* initial = nullptr;  // For Scan.
  int64_t* count = nullptr;       // For Select: a word of Queue::signals().
  std::span<std::byte> scratch;   // Device::ScratchBytes() of device memory, holding anything.
};

}  // namespace warpmill::plan
