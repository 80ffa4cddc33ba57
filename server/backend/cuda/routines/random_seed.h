#pragma once

#include <cstdint>

#include "absl/random/random.h"

namespace warpmill::backend::cuda {

// For choices that no result depends on, and that no input should be able to defeat.
inline uint64_t RandomSeed() {
  thread_local absl::InsecureBitGen generator;
  return absl::Uniform<uint64_t>(generator);
}

}  // namespace warpmill::backend::cuda
