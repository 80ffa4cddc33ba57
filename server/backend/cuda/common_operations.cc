#include "server/backend/cuda/common_operations.h"

namespace warpmill::backend::cuda {

std::vector<plan::Operation> CommonOperations() {
  using plan::Type;
  std::vector<plan::Operation> operations;
  for (const Type type : {Type::kInt64, Type::kFloat64, Type::kFloat32, Type::kInt32}) {
    const plan::Formula column{{{.kind = plan::Node::Kind::kColumn, .type = type, .slot = 0}}, {0}};
    const plan::Fold sum{plan::Fold::Kind::kSum, plan::IsFloat(type) ? type : Type::kInt64};
    operations.push_back({plan::Sort{.key = type}});
    operations.push_back({plan::Reduce{{sum}}, column});
    operations.push_back({plan::Scan{sum}, column});
    operations.push_back({plan::Sort{.key = type, .payload = plan::Sort::Payload::kIndices}});
  }
  return operations;
}

}  // namespace warpmill::backend::cuda
