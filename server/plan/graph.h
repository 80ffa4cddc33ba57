// A plan as primitives over buffers. Lowering appends to it freely: the scheduler drops whatever no
// result needs, and merges what can share a pass.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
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
  // For the elements that a select keeps: what they were before it.
  TermId selected = kNoTerm;
  // For a result: how many of its first elements that is.
  TermId wanted = kNoTerm;

  bool is_result() const { return wanted != kNoTerm; }
};

// All that planning knows of an input.
struct InputShape {
  Type type;
  Buffer::Home home;
  bool scalar;
  int64_t length;
};

// The terms of an instruction that only some primitives have.
struct Extras {
  TermId aside = kNoTerm;  // A load.
  TermId count = kNoTerm;  // A signal.
  TermId size = kNoTerm;   // On the host.

  WARPMILL_COMPARE_BY(Extras, aside, count, size);
};

struct Instruction : Extras {
  Primitive primitive;
  TermId length;
  // The results of its formula or, for a primitive that has none, the loads that are its arrays.
  TermList inputs;
  absl::InlinedVector<BufferId, 2> outputs;
};

class Graph {
 public:
  // A select by `mask`, which has `length` elements.
  struct Filter {
    TermId mask;
    TermId length;
  };

  explicit Graph(bool fuse) : fuse_(fuse) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Value Constant(Type type, uint64_t bits) { return {*this, terms_.AddConstant(type, bits)}; }
  Value Bool(bool truth) { return Constant(Type::kBool, ToWord(truth)); }
  Value Int(int64_t number) { return Constant(Type::kInt64, number); }
  Value Real(double number) { return Constant(Type::kFloat64, ToWord(number)); }
  // Loads the last of buffers(), which this adds.
  Value Input(const InputShape& shape);

  // `value` as a plain load.
  Value Store(Value value);
  // Makes room in a formula that is too large.
  void StoreHeaviest(std::span<Value> values);
  // A buffer that starts with `value` and is no other result.
  BufferId StoreResult(Value value);
  // An INT64 scalar as a term on the host, which may take a new stage.
  Value OnHost(Value scalar);

  // A new buffer, as the value that loads it. Without a length it holds a scalar.
  Value NewBuffer(Type type, std::optional<Value> length = {});
  Buffer& BufferOf(Value loaded) { return buffers_[terms_[loaded.element()].buffer()]; }
  // Adds an instruction, having stored inputs that do not fit in one formula. Returns `outputs`, or
  // those of an earlier instruction that does the same.
  using Outputs = absl::InlinedVector<Value, 2>;
  using Inputs = absl::InlinedVector<Value, 2>;
  Outputs Append(Primitive primitive, Value length, Inputs inputs, const Outputs& outputs,
                 Extras extras = {});

  // How often `mask` is true, as the signal that all selects by it share.
  Value CountOf(Value mask);
  // The select whose count `length` is, if it is one.
  std::optional<Filter> FilterOf(Value length) const;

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

  Value NewBufferLike(Value value);

  bool fuse_;
  absl::Status status_;
  Terms terms_;
  std::vector<Buffer> buffers_;
  std::vector<Instruction> instructions_;
  absl::flat_hash_map<std::tuple<Primitive, TermId, TermList, Extras>, Outputs> appended_;
  absl::flat_hash_map<TermId, TermId> told_;
  absl::flat_hash_map<ArrayKey, TermId> counts_;
  absl::flat_hash_map<TermId, Filter> filters_;
};

}  // namespace warpmill::plan
