#pragma once

#include <vector>

#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

// What most users ask for first, and so is worth compiling before they do.
std::vector<plan::Operation> CommonOperations();

}  // namespace warpmill::backend::cuda
