#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/core/key_order.h"
#include "kernels/warp/rank.cuh"

namespace warpmill::kernels {

// Gives each item of a tile its place in the order of their digits: Count() every item, Scan(), and
// then Take() a place for every item. A stable rank keeps the WarpStriped order among equal digits;
// an unstable one needs no votes, and takes half the time.
template <int kThreads, bool kStable>
class BlockRank {
  static_assert(kThreads >= kDigits);
  using Sums = BlockScan<folds::Sum<u32>, kThreads>;
  static constexpr int kGroups = kStable ? kThreads / kWarpSize : 1;

 public:
  struct Storage {
    u32 counters[kGroups][kDigits];
    typename Sums::Storage sums;
  };

  // The places of one digit, and how many items there are in all.
  struct Run {
    u32 start;
    u32 size;
    u32 total;
  };

  // A barrier.
  WARPMILL_DEVICE explicit BlockRank(Storage& storage)
      : storage_(storage), own_(storage.counters[kStable ? Warp() : 0]) {
    for (int i = int(threadIdx.x); i < kGroups * kDigits; i += kThreads) {
      storage.counters[i / kDigits][i % kDigits] = 0;
    }
    __syncthreads();
  }

  // Any thread may call this alone.
  WARPMILL_DEVICE void Count(u32 digit) { atomicAdd(&own_[digit], 1); }

  // Thread d gets the run of digit d. `announce(size)` is called by those threads as early as can
  // be. A barrier, before and after.
  template <class Announce>
  WARPMILL_DEVICE Run Scan(Announce announce) {
    const u32 digit = threadIdx.x;
    __syncthreads();
    u32 size = 0;
    if (digit < kDigits) {
#pragma unroll
      for (int group = 0; group < kGroups; ++group) size += storage_.counters[group][digit];
      announce(size);
    }
    const Sums sums(size, storage_.sums);
    const Run run{sums.Exclusive(), size, sums.Total()};
    if (digit < kDigits) {
      u32 next = run.start;
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const u32 count = storage_.counters[group][digit];
        storage_.counters[group][digit] = next;
        next += count;
      }
    }
    __syncthreads();
    return run;
  }

  // Whole warps call this, for their items in order. It means nothing where `live` is false.
  WARPMILL_DEVICE u32 Take(u32 digit, bool live) {
    if constexpr (kStable) return WarpRank<kDigitBits>(own_, digit, live);
    else return live ? atomicAdd(&own_[digit], 1) : 0;
  }

 private:
  Storage& storage_;
  u32* own_;
};

}  // namespace warpmill::kernels
