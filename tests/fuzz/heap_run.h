#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/plan/type.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::fuzz {

struct Result {
  plan::Type type;
  std::string bytes;
};

// Plans a request with inline inputs, and runs it on the CPU backend. Unlike the engine, it gives
// each buffer a heap block of its exact size, so that AddressSanitizer sees any stray access.
// RESOURCE_EXHAUSTED if a launch would take more than a moment.
absl::StatusOr<std::vector<Result>> RunOnHeap(const v1::RunRequest& request);

}  // namespace warpmill::fuzz
