// Sorting networks for keys that are nearly in order already.
#pragma once

#include "kernels/core/types.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

WARPMILL_DEVICE void CompareExchange(u32& low, u32& high) {
  const u32 least = Min(low, high);
  high = Max(low, high);
  low = least;
}

// In C++, the compiler compares twice.
WARPMILL_DEVICE void CompareExchange(u64& low, u64& high) {
  asm("{ .reg .pred swap; .reg .b64 least; setp.gt.u64 swap, %0, %1;"
      "  selp.b64 least, %1, %0, swap; selp.b64 %1, %0, %1, swap; mov.b64 %0, least; }"
      : "+l"(low), "+l"(high));
}

// Compares each key with its neighbour, starting at the first or the second.
template <int kStart, Unsigned Key, int kItems>
WARPMILL_DEVICE void TransposeNeighbours(Array<Key, kItems>& keys) {
#pragma unroll
  for (int i = kStart; i + 1 < kItems; i += 2) CompareExchange(keys[i], keys[i + 1]);
}

// An odd-even transposition sort of the warp's keys, of which each lane holds consecutive ones. A
// stretch of n keys that is out of order takes at most n rounds. Gives up after `max_rounds`, and
// returns whether the keys are sorted.
template <Unsigned Key, int kItems>
WARPMILL_DEVICE bool WarpTranspositionSort(Array<Key, kItems>& keys, int max_rounds) {
  static_assert(kItems % 2 == 0);
#pragma unroll 1
  for (int round = 0; round < max_rounds; round += 2) {
    TransposeNeighbours<0>(keys);
    TransposeNeighbours<1>(keys);
    const Key previous = ShuffleUp(keys[kItems - 1], 1);
    const Key next = Shuffle(keys[0], Lane() + 1);
    if (Lane() > 0) keys[0] = Max(keys[0], previous);
    if (Lane() < kWarpSize - 1) keys[kItems - 1] = Min(keys[kItems - 1], next);
    if (round == 0) continue;  // Two rounds are seldom enough.

    bool sorted = true;
#pragma unroll
    for (int i = 0; i < kItems; i += 2) sorted &= keys[i] <= keys[i + 1];
    if (__all_sync(kAllLanes, sorted)) return true;
  }
  return false;
}

// Merges the sorted keys of the first 16 lanes with those of the last 16.
template <Unsigned Key>
WARPMILL_DEVICE Key WarpMergeHalves(Key key) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    // The first step pairs the lanes from the outside in, which makes each half bitonic.
    const Key other = ShuffleXor(key, distance == kWarpSize / 2 ? kWarpSize - 1 : distance);
    key = (Lane() & distance) == 0 ? Min(key, other) : Max(key, other);
  }
  return key;
}

}  // namespace warpmill::kernels
