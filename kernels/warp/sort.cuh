// Sorting networks, on keys of which each lane holds consecutive ones.
#pragma once

#include "kernels/core/types.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

template <class Key>
WARPMILL_DEVICE void CompareExchange(Key& low, Key& high) {
  const Key least = Min(low, high);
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

// Orders each key with the one at its index XOR kMask.
template <int kMask, class Key, int kItems>
WARPMILL_DEVICE void ExchangeAcross(Array<Key, kItems>& keys) {
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if (i < (i ^ kMask)) CompareExchange(keys[i], keys[i ^ kMask]);
  }
}

// Sorts each stretch of kLength keys, given that it is bitonic.
template <int kLength, class Key, int kItems>
WARPMILL_DEVICE void SortBitonic(Array<Key, kItems>& keys) {
  if constexpr (kLength > 1) {
    ExchangeAcross<kLength / 2>(keys);
    SortBitonic<kLength / 2>(keys);
  }
}

// One lane sorts each stretch of kLength of its keys. Pairing two sorted halves from the outside in
// makes each bitonic.
template <int kLength, class Key, int kItems>
WARPMILL_DEVICE void SortOwn(Array<Key, kItems>& keys) {
  if constexpr (kLength > 1) {
    SortOwn<kLength / 2>(keys);
    ExchangeAcross<kLength - 1>(keys);
    SortBitonic<kLength / 2>(keys);
  }
}

// A bitonic sort of the keys of each `group` lanes. That and kItems are powers of two.
template <class Key, int kItems>
WARPMILL_DEVICE void WarpGroupSort(Array<Key, kItems>& keys, int group) {
  const auto keep = [](const Key& own, const Key& other, bool high) {
    return high ? Max(own, other) : Min(own, other);
  };
  SortOwn<kItems>(keys);
#pragma unroll 1
  for (int half = 1; half < group; half *= 2) {
    const Array<Key, kItems> old = keys;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      keys[i] = keep(old[i], ShuffleXor(old[kItems - 1 - i], 2 * half - 1), (Lane() & half) != 0);
    }
#pragma unroll 1
    for (int distance = half / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (Key& key : keys.items)
        key = keep(key, ShuffleXor(key, distance), (Lane() & distance) != 0);
    }
    SortBitonic<kItems>(keys);
  }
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
