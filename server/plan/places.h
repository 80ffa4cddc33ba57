// Validates where a request's inputs are and where its results are to go.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/plan/field.h"
#include "server/plan/planner.h"
#include "server/plan/program.h"
#include "server/plan/scope.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::plan {

absl::StatusOr<Value> LowerInput(const v1::Array& array, Graph& graph, Catalog& catalog,
                                 const Field& field);

struct Outputs {
  // Here `direct` says only that no input lies in the result's way.
  std::vector<Result> results;
  std::span<std::byte> lent;
};

absl::StatusOr<Outputs> LowerOutputs(const v1::RunRequest& request, Scope& scope, Catalog& catalog);

}  // namespace warpmill::plan
