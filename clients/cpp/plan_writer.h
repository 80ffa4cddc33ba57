#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "clients/cpp/graph.h"
#include "warpmill/output.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::internal {

// Says where the daemon finds an input. Called once for each.
using PlaceInput = absl::FunctionRef<absl::StatusOr<v1::Array>(const Input&)>;

// The plan that computes `outputs`, whose targets are left for the caller to set. It takes time and
// space in proportion to the nodes, however they are shared, and no stack.
absl::StatusOr<v1::Plan> WritePlan(std::span<const Output> outputs, PlaceInput place);

}  // namespace warpmill::internal
