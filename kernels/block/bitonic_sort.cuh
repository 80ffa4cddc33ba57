#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// Sorts a short array in shared memory, whose length is a power of two. It is far less code than
// BlockSort, and far slower on a long one. A barrier, before and after.
template <class T>
WARPMILL_DEVICE void BlockBitonicSort(T* items, int count) {
  __syncthreads();
  for (int run = 2; run <= count; run *= 2) {
    for (int distance = run / 2; distance > 0; distance /= 2) {
      for (int pair = int(threadIdx.x); pair < count / 2; pair += int(blockDim.x)) {
        const int low = 2 * pair - (pair & (distance - 1));
        const T a = items[low];
        const T b = items[low + distance];
        if ((b < a) == ((low & run) == 0)) {
          items[low] = b;
          items[low + distance] = a;
        }
      }
      __syncthreads();
    }
  }
}

}  // namespace warpmill::kernels
