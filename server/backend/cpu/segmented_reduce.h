#pragma once

#include "server/backend/cpu/lookout.h"
#include "server/plan/formula.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cpu {

// A segmented plan::Reduce, whose results are already of the types of their folds.
void ReduceSegments(const plan::Reduce& reduce, const plan::Formula& formula,
                    const plan::Operands& operands, Lookout& lookout);

}  // namespace warpmill::backend::cpu
