// The folds of kernels/core, over chunks, behind one interface for all kinds and types.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/places.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cpu {

// Elements are of the fold's own type.
class Folder {
 public:
  // The bytes of the fold's State.
  using State = std::array<uint64_t, 2>;

  // A scan starts again from `seed` at each element whose BOOL in `flags` is true.
  struct Restarts {
    const void* flags;  // Null if there are none.
    State seed;
  };

  static const Folder& For(plan::Fold fold);

  virtual State Identity() const = 0;
  virtual State Empty() const = 0;
  virtual State Append(State earlier, State later) const = 0;

  // `state` followed by the elements, whose indices are those of `chunk`. Floats are combined in an
  // order that depends only on how many there are.
  virtual State Reduce(State state, const void* elements, Stretch chunk) const = 0;

  // Folds, from Empty(), the run between each two neighbours in `heads`, and writes the results in
  // order as Finish() would. The first of `elements` has the index `first`.
  virtual void ReduceRuns(const void* elements, int64_t first, std::span<const Place> heads,
                          std::span<void* const> outputs) const = 0;

  // Appends each element to the state of its group.
  virtual void ReduceGroups(const void* elements, Stretch chunk, const uint16_t* groups,
                            State* states) const = 0;

  // Writes the result so far for each element, and returns the state after the last. The fold does
  // not find. `out` may be `elements` itself.
  virtual State Scan(State state, const void* elements, int length, bool exclusive,
                     const Restarts& restarts, void* out) const = 0;

  // Writes the result to the first output, or the first two if the fold finds.
  virtual void Finish(State state, std::span<void* const> outputs) const = 0;

 protected:
  ~Folder() = default;
};

// The one or two outputs of a fold.
class FoldOutputs {
 public:
  // Takes them off the front of `outputs`.
  FoldOutputs(plan::Fold fold, std::span<void* const>& outputs)
      : type_(fold.type), outputs_(outputs.first(fold.finds() ? 2 : 1)) {
    outputs = outputs.subspan(outputs_.size());
  }

  // Where result i goes, as Folder takes it.
  std::array<void*, 2> At(int64_t i) const {
    if (outputs_.size() == 1) return {ElementAt(outputs_[0], type_, i), nullptr};
    return {ElementAt(outputs_[0], plan::Type::kInt64, i), ElementAt(outputs_[1], type_, i)};
  }

 private:
  plan::Type type_;
  std::span<void* const> outputs_;
};

}  // namespace warpmill::backend::cpu
