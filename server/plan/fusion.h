// Turns terms into a formula, and says how much of them one kernel can take.
#pragma once

#include <span>

#include "absl/container/inlined_vector.h"
#include "server/plan/formula.h"
#include "server/plan/terms.h"

namespace warpmill::plan {

// A formula, and what fills its slots.
struct Fused {
  Formula formula;
  TermList arrays;     // Terms that load.
  TermList constants;  // Terms on the host.
  absl::InlinedVector<int, 4> signals;
};

// Each use of a constant gets a slot of its own, so the formula is the same whichever are equal.
Fused Fuse(const Terms& terms, std::span<const TermId> roots);

// Whether one formula can hold `roots`.
bool Fits(const Terms& terms, std::span<const TermId> roots);

inline bool Fits(const Terms& terms, TermId root) { return Fits(terms, {&root, 1}); }

}  // namespace warpmill::plan
