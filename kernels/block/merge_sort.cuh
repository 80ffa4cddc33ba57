#pragma once

#include "kernels/block/merge.cuh"
#include "kernels/core/containers.h"

namespace warpmill::kernels {

// Sorts up to kThreads * kItems keys in shared memory, stably. Its cost is bounded on any input,
// and falls for stretches that are in order already. Unless kSortedThreads is 0, the keys of each
// so many threads must be. A barrier, before and after.
template <int kThreads, int kItems, int kSortedThreads = 0, class Key, class Less>
__device__ __noinline__ void BlockMergeSort(Key* keys, int count, Less less) {
  const int first = int(threadIdx.x) * kItems;
  const int end = Min(first + kItems, count);
  __syncthreads();
  for (int i = first + 1; kSortedThreads == 0 && i < end; ++i) {
    const Key key = keys[i];
    int place = i;
    for (; place > first && less(key, keys[place - 1]); --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
  __syncthreads();

#pragma unroll 1
  for (int threads = Max(kSortedThreads, 1); threads * kItems < count; threads *= 2) {
    // This thread's part of the merge of [left, middle) and [middle, right_end).
    const int left = (int(threadIdx.x) & -(2 * threads)) * kItems;
    const int middle = left + threads * kItems;
    const int right_end = Min(middle + threads * kItems, count);
    const bool moves =
        first < count && middle < count &&
        (first < middle ? less(keys[middle], keys[end - 1]) : less(keys[first], keys[middle - 1]));

    Array<Key, kItems> merged;
    if (moves) {
      ThreadMerge<kItems>(
          {left, middle, right_end}, first - left, [=](int place) { return keys[place]; }, less,
          [&](int j, int /*place*/, Key key) { merged[j] = key; });
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kItems; ++j) {
      if (moves && first + j < end) keys[first + j] = merged[j];
    }
    __syncthreads();
  }
}

}  // namespace warpmill::kernels
