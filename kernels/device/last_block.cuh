#pragma once

#include "kernels/device/atomics.cuh"

namespace warpmill::kernels {

// True in the last block of the grid to get here, which can then read, past its own cache, all that
// the others wrote before. `*ticket` is zero before the launch and after it. A barrier.
WARPMILL_DEVICE bool IsLastBlock(u32* ticket) {
  __syncthreads();
  return __syncthreads_or(threadIdx.x == 0 && ArrivesLast(ticket, gridDim.x));
}

}  // namespace warpmill::kernels
