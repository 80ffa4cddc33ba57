// The loops that compute one node of a formula over a chunk.
#pragma once

#include "server/plan/formula.h"
#include "server/plan/type.h"

namespace warpmill::backend::cpu {

// Writes `length` elements to `out`, which overlaps no argument. Unused arguments may be null.
using NodeLoop = void (*)(const void* a, const void* b, const void* c, void* out, int length);

// `type` is that of the function's last argument, and is one that the function accepts.
NodeLoop CallLoop(plan::Function function, plan::Type type);

NodeLoop CastLoop(plan::Type to, plan::Type from);

// `a` holds indices into the array `c`, and `b` their bounds.
NodeLoop GatherLoop(plan::Type type);

// `a` holds values of `type` to look for in the array `c`, and `b` how much of it is searched.
NodeLoop SearchLoop(plan::Type type, bool right);

}  // namespace warpmill::backend::cpu
