#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// True in the last block of the grid to get here, which can then read, past its own cache, all that
// the others wrote before. `*ticket` is zero before the launch and after it. A barrier.
WARPMILL_DEVICE bool IsLastBlock(u32* ticket) {
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}

}  // namespace warpmill::kernels
