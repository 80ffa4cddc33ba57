// A plan as primitives over buffers. Lowering appends to it freely: the scheduler drops whatever no
// result needs, and merges what can share a pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "server/plan/operation.h"
#include "server/plan/program.h"
#include "server/plan/terms.h"
#include "server/plan/value.h"

namespace warpmill::plan {

struct Buffer {
  enum class Home : uint8_t {
    kJob,       // Written by an instruction.
    kResident,  // An input on the device.
    kShared,    // An input that a launch can read, but that its client can change.
    kInline,    // An input that only a copy can read.
  };
  int width;
  TermId length;
  TermId capacity;  // A bound on the length that is known before the buffer is written.
  Home home = Home::kJob;
  std::span<const std::byte> input;
  // For the output of a select: what its elements were before it.
  TermId selected = kNoTerm;
  bool is_result = false;
};

struct Instruction {
  Primitive primitive;
  TermId length;
  // The results of its formula or, for a primitive that has none, the loads that are its arrays.
  TermList inputs;
  absl::InlinedVector<BufferId, 2> outputs;
  TermId initial = kNoTerm;  // A scalar load.
  TermId count = kNoTerm;    // A signal.
};

// An element and its index.
struct Found {
  Value index;
  Value element;
};

struct Sorted {
  Value keys;
  Value payload;
};

class Graph {
 public:
  explicit Graph(bool fuse) : fuse_(fuse) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Values that cost no memory.
  Value Constant(Type type, uint64_t bits) { return {*this, terms_.AddConstant(type, bits)}; }
  Value Int(int64_t number) { return Constant(Type::kInt64, number); }
  Value Identity(Fold fold);  // What a fold of nothing gives.
  Value Input(Type type, std::span<const std::byte> bytes, Buffer::Home home, bool scalar);
  // Keeps bytes that no request holds for as long as the program lives.
  std::span<const std::byte> Keep(std::vector<std::byte> bytes);
  // array[indices]. An index out of range gives some element of the job, or zero.
  Value Gather(Value array, Value indices);

  // `value` as a plain load.
  Value Store(Value value);
  // A buffer that holds just `value` and is no other result.
  BufferId StoreResult(Value value);

  // The primitives of operation.h. Each takes a scalar as an array of one.
  Value Reduce(Value array, Fold fold);
  Found Find(Value array, Fold fold);
  Value Scan(Value array, const plan::Scan& scan, std::optional<Value> initial);
  Value Select(Value array, Value mask);
  Value Sort(Value keys, bool descending);
  Sorted SortPairs(Value keys, Value values, bool descending);
  Sorted Argsort(Value keys, bool descending);

  // Records a check that is known to fail. The graph stays usable, but has no meaning.
  void Fail(TermId check);
  const absl::Status& status() const { return status_; }

  bool fuse() const { return fuse_; }
  Terms& terms() { return terms_; }
  const Terms& terms() const { return terms_; }
  std::vector<Buffer>& buffers() { return buffers_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }
  std::vector<Instruction>& instructions() { return instructions_; }

 private:
  using ArrayKey = std::pair<TermId, TermId>;  // Element and length.

  // A select by `mask`, which has `length` elements.
  struct Filter {
    TermId mask;
    TermId length;
  };

  // A new buffer, and the value that loads it. Without a length it holds a scalar.
  Value NewBuffer(Type type, TermId length);
  BufferId BufferOf(Value loaded) const { return terms_[loaded.element()].buffer(); }
  Instruction& Append(Primitive primitive, Value length, std::initializer_list<Value> inputs,
                      std::initializer_list<Value> outputs);
  Value AsArray(Value value) const { return value.WithLength(value.length()); }
  // A load of consecutive elements, which a broadcast scalar is not.
  bool IsPlain(Value value) const;

  // For an array made of a select's outputs: the array before the select, with `filler` where the
  // mask is false.
  std::optional<Value> Unselect(Value array, Value filler);
  Sorted SortWith(plan::Sort::Payload payload, Value keys, std::optional<Value> values,
                  bool descending);

  bool fuse_;
  absl::Status status_;
  Terms terms_;
  std::vector<Buffer> buffers_;
  std::vector<Instruction> instructions_;
  std::vector<std::vector<std::byte>> kept_;
  absl::flat_hash_map<ArrayKey, TermId> stored_;
  absl::flat_hash_map<ArrayKey, TermId> counts_;  // Of the selects by each mask.
  absl::flat_hash_map<TermId, Filter> filters_;   // By their counts.
};

}  // namespace warpmill::plan
