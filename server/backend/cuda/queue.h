#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/backend/cuda/driver.h"
#include "server/backend/cuda/routine_cache.h"
#include "server/backend/device.h"

namespace warpmill::backend::cuda {

// A CUDA stream. Both arguments outlive it.
absl::StatusOr<std::unique_ptr<Queue>> MakeQueue(const Context& context, RoutineCache& routines);

}  // namespace warpmill::backend::cuda
