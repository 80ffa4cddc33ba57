// One function for each primitive of plan::Operation. Each returns when its work is done, or when
// the lookout calls a stop. Copy and Sort never ask it: memory bounds their lengths, and a sort
// trusts the indices that its earlier passes wrote.
#pragma once

#include <cstddef>
#include <cstdint>

#include "server/backend/cpu/lookout.h"
#include "server/plan/formula.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cpu {

void Run(const plan::Copy& copy, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Map& map, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Tell& tell, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Reduce& reduce, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Scan& scan, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Select& select, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Group& group, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Scatter& scatter, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);
void Run(const plan::Sort& sort, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout);

// The others need no scratch.
size_t SortScratchBytes(const plan::Sort& sort, int64_t length);

}  // namespace warpmill::backend::cpu
