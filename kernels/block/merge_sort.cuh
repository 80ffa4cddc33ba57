#pragma once

#include "kernels/core/containers.h"

namespace warpmill::kernels {

// Sorts up to kThreads * kItems keys in shared memory, stably. Its cost is bounded on any input,
// and falls for stretches that are in order already. A barrier, before and after.
template <int kThreads, int kItems, class Key, class Less>
__device__ __noinline__ void BlockMergeSort(Key* keys, int count, Less less) {
  const int first = int(threadIdx.x) * kItems;
  const int end = Min(first + kItems, count);
  __syncthreads();
  for (int i = first + 1; i < end; ++i) {
    const Key key = keys[i];
    int place = i;
    for (; place > first && less(key, keys[place - 1]); --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
  __syncthreads();

#pragma unroll 1
  for (int threads = 1; threads * kItems < count; threads *= 2) {
    // This thread's part of the merge of [left, middle) and [middle, right_end).
    const int left = (int(threadIdx.x) & -(2 * threads)) * kItems;
    const int middle = left + threads * kItems;
    const int right_end = Min(middle + threads * kItems, count);
    const bool moves =
        first < count && middle < count &&
        (first < middle ? less(keys[middle], keys[end - 1]) : less(keys[first], keys[middle - 1]));

    Array<Key, kItems> merged;
    if (moves) {
      const int before = first - left;
      const int least = Max(0, before - (right_end - middle));
      const auto taken = [&](int n) {
        return !less(keys[middle + before - 1 - n], keys[left + n]);
      };
      const int from_left = least + PartitionPoint(Min(before, middle - left) - least,
                                                   [&](int n) { return taken(least + n); });
      int a = left + from_left;
      int b = middle + before - from_left;
      // A run that is used up reads its own last key again, and is never taken from.
      Key next_a = keys[Min(a, middle - 1)];
      Key next_b = keys[Min(b, right_end - 1)];
#pragma unroll
      for (int j = 0; j < kItems; ++j) {
        const bool take_b = b < right_end && (a >= middle || less(next_b, next_a));
        merged[j] = take_b ? next_b : next_a;
        const Key next = keys[take_b ? Min(++b, right_end - 1) : Min(++a, middle - 1)];
        next_a = take_b ? next_a : next;
        next_b = take_b ? next : next_b;
      }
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
