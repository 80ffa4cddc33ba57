#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// Every thread calls this first. From sm_90 on, a kernel may then start as soon as the blocks of
// the one before it in its stream have ended, which saves about a microsecond. Letting it start
// even earlier gains nothing.
WARPMILL_DEVICE void AwaitEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace warpmill::kernels
