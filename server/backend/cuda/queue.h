#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/backend/cuda/driver.h"
#include "server/backend/cuda/routine_cache.h"
#include "server/backend/device.h"

namespace warpmill::backend::cuda {

// What every device of this backend is.
class ContextDevice : public Device {
 public:
  virtual const Context& context() const = 0;
};

// A CUDA stream. Both arguments outlive it.
absl::StatusOr<std::unique_ptr<Queue>> MakeQueue(const Context& context, RoutineCache& routines,
                                                 Device::Priority priority);

}  // namespace warpmill::backend::cuda
