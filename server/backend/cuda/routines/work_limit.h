#pragma once

#include <cstdint>

#include "server/backend/cuda/routines/target.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

// The most rows that one launch of an operation may have. A kernel cannot be interrupted, and one
// that seems stuck restarts the daemon for every tenant. This many take a GPU some seconds on the
// worst data.
int64_t MaxLength(const plan::Operation& operation, const Target& target);

}  // namespace warpmill::backend::cuda
