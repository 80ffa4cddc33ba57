#include "server/backend/cuda/routines/work_limit.h"

namespace warpmill::backend::cuda {
namespace {

using plan::Function;
using plan::Node;

// Costs are in simple instructions, of which a multiprocessor does this many in about 15 s.
constexpr int64_t kBudget = int64_t{1} << 41;
constexpr int kRandomAccess = 500;

int WorstCost(const Node& node) {
  if (node.kind == Node::Kind::kGather) return node.is_neighbour() ? 2 : kRandomAccess;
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

// Besides that of its formula.
int WorstCost(const plan::Primitive& primitive) {
  if (plan::Is<plan::Group>(primitive)) return 2 * kRandomAccess;
  const auto* scatter = std::get_if<plan::Scatter>(&primitive);
  if (scatter == nullptr) return 100;
  // The atomics may all fall on one element. Only counts are first joined within a warp.
  return (scatter->mode == plan::Scatter::Mode::kLatest ? 20 : 2) * kRandomAccess;
}

}  // namespace

int64_t MaxLength(const plan::Operation& operation, const Target& target) {
  const int sm = target.architecture.sm;
  const int double_cost = sm == 80 || sm == 90 ? 1 : 16;  // The others have few units for them.
  int64_t cost = WorstCost(operation.primitive);
  for (const Node& node : operation.formula.nodes) {
    const bool on_doubles = node.kind == Node::Kind::kCall && node.type == plan::Type::kFloat64;
    cost += int64_t{WorstCost(node)} * (on_doubles ? double_cost : 1);
  }
  return kBudget * target.multiprocessors / cost;
}

}  // namespace warpmill::backend::cuda
