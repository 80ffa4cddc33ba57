// Which elements of a tile a thread holds: its item j is element first + j * kStride.
#pragma once

#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// threadIdx.x, read anew. The compiler would otherwise keep each item's index and bounds test in a
// register from one phase of a kernel to the next, and spill the items instead.
WARPMILL_DEVICE int FreshThreadIndex() {
  int index = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index >= 0);
  return index;
}

// The block sweeps the tile, so a short tile leaves all warps equally busy.
template <int kThreads, int kItemCount>
struct BlockStriped {
  static constexpr int kItems = kItemCount;
  static constexpr int kStride = kThreads;
  WARPMILL_DEVICE static int First() {
    const int first = FreshThreadIndex();
    __builtin_assume(first < kThreads);
    return first;
  }
};

// Each warp sweeps a part of its own, so the tile's order is that of warps, items and lanes.
template <int kItemCount>
struct WarpStriped {
  static constexpr int kItems = kItemCount;
  static constexpr int kStride = kWarpSize;
  WARPMILL_DEVICE static int First() { return Warp() * kItems * kWarpSize + Lane(); }
};

// Calls finish(j, start(j)) for each item of this thread whose element is below `count`. While it
// can, it tests four items at once and starts all four before it finishes one, so that they
// overlap.
template <class Layout, class Start, class Finish>
WARPMILL_DEVICE void ForEachItem(int count, Start start, Finish finish) {
  const int room = count - Layout::First();
#pragma unroll
  for (int first = 0; first < Layout::kItems; first += 4) {
    const int group = Min(4, Layout::kItems - first);
    if ((first + group - 1) * Layout::kStride < room) {
      Array<decltype(start(0)), 4> started;
#pragma unroll
      for (int i = 0; i < group; ++i) started[i] = start(first + i);
#pragma unroll
      for (int i = 0; i < group; ++i) finish(first + i, started[i]);
    } else if (first * Layout::kStride < room) {
#pragma unroll
      for (int j = first; j < first + group - 1; ++j) {
        if (j * Layout::kStride < room) finish(j, start(j));
      }
    }
  }
}

template <class Layout, class Visit>
WARPMILL_DEVICE void ForEachItem(int count, Visit visit) {
  ForEachItem<Layout>(count, [](int j) { return j; }, [&](int j, int) { visit(j); });
}

}  // namespace warpmill::kernels
