#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/core/containers.h"
#include "kernels/core/types.h"

namespace warpmill::kernels {

// Whether what a load brings in will be read again.
enum class Reuse : bool { kNo, kYes };

// This thread's items of a tile of `count` elements in global memory; `filler` past its end.
template <class Layout, Reuse kReuse = Reuse::kYes, Unsigned T>
WARPMILL_DEVICE Array<T, Layout::kItems> BlockLoad(const T* tile, int count, T filler = 0) {
  const int first = Layout::First();
  const T* own = tile + first;
  const int room = count - first;
  Array<T, Layout::kItems> items;
#pragma unroll
  for (int j = 0; j < Layout::kItems; ++j) {
    const int at = j * Layout::kStride;
    items[j] = at >= room ? filler : kReuse == Reuse::kYes ? own[at] : __ldcs(own + at);
  }
  return items;
}

}  // namespace warpmill::kernels
