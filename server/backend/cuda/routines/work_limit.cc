#include "server/backend/cuda/routines/work_limit.h"

namespace warpmill::backend::cuda {
namespace {

using plan::Function;
using plan::Node;

// Costs are in simple instructions, of which a multiprocessor does this many in about 15 s.
constexpr int64_t kBudget = int64_t{1} << 41;
constexpr int kRandomAccess = 500;

int WorstCost(const Node& node) {
  if (node.kind == Node::Kind::kGather) return kRandomAccess;
  if (node.kind == Node::Kind::kSearch) return 20 * kRandomAccess;
  if (node.kind == Node::Kind::kCheck) return kRandomAccess;  // It may write to the host.
  if (node.kind != Node::Kind::kCall) return 2;
  switch (node.function) {
    case Function::kFloorDivide:
    case Function::kRemainder:
      return plan::IsFloat(node.type) ? 2000 : 150;  // A float's loops over the exponents' gap.
    case Function::kDivide:
    case Function::kSqrt:
    case Function::kExp:
    case Function::kLog:
      return 100;
    default:
      return 4;
  }
}

}  // namespace

int64_t MaxLength(const plan::Operation& operation, int multiprocessors) {
  // A scatter's atomics may all fall on one element.
  int64_t cost = plan::Is<plan::Scatter>(operation.primitive) ? 20 * kRandomAccess : 100;
  for (const Node& node : operation.formula.nodes) cost += WorstCost(node);
  return kBudget * multiprocessors / cost;
}

}  // namespace warpmill::backend::cuda
