#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// The dynamic shared memory of this block.
template <class T>
WARPMILL_DEVICE T* DynamicShared() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

}  // namespace warpmill::kernels
