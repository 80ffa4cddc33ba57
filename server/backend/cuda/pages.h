#pragma once

#include <memory>

#include "server/backend/cuda/driver.h"
#include "server/memory/pages.h"

namespace warpmill::backend::cuda {

// Device memory through the driver's virtual memory calls. `context` outlives the result.
std::unique_ptr<memory::Pages> MakePages(const Context& context);

}  // namespace warpmill::backend::cuda
