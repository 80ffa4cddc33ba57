// Validates where a request's inputs are and where its results are to go.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/plan/blueprint.h"
#include "server/plan/catalog.h"
#include "server/plan/program.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::plan {

struct Places {
  // Finds the array of each input step.
  static absl::StatusOr<Places> OfInputs(const v1::Plan& plan, Catalog& catalog);
  // Names the inputs' buffers, and finds a place for each result.
  absl::Status Complete(const v1::RunRequest& request, const Blueprint& blueprint,
                        Catalog& catalog);

  absl::InlinedVector<InputShape, 4> shapes;
  absl::InlinedVector<Input, 4> inputs;
  std::vector<std::vector<std::byte>> converted;  // The inputs that came as numbers.
  absl::InlinedVector<Result, 2> results;
  std::span<std::byte> lent;
};

}  // namespace warpmill::plan
