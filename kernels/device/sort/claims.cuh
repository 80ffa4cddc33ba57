// How a tile of a split finds room for its keys. Thread d calls Announce() with the tile's count of
// digit d, and later Begin() for where the first of them goes.
#pragma once

#include "kernels/block/rank.cuh"
#include "kernels/device/sort/work.cuh"

namespace warpmill::kernels {

WARPMILL_DEVICE u64* CursorOf(const SortArgs& args, const SortTile& tile) {
  return args.coarse ? args.tables.coarse_cursors + threadIdx.x * SortTables::kCoarseStride
                     : args.tables.cursors + tile.first_digit + threadIdx.x;
}

// Tiles take room in whatever order they ask.
class UnorderedClaim {
 public:
  WARPMILL_DEVICE static u32 TakeTile(const SortArgs& /*args*/) { return blockIdx.x; }

  WARPMILL_DEVICE UnorderedClaim(const SortArgs& args, const SortTile& tile, u32 /*index*/)
      : cursor_(CursorOf(args, tile)) {}

  WARPMILL_DEVICE void Announce(u32 count) {
    if (count != 0) begin_ = AtomicAdd(cursor_, count);
  }
  WARPMILL_DEVICE u64 Begin(u32 /*count*/) const { return begin_; }

 private:
  u64* cursor_;
  u64 begin_ = 0;
};

// Tiles take room in their own order, by a decoupled look-back: each publishes its count, adds up
// those of the tiles before it until it meets one that knows its end, and then publishes its own
// end. Blocks take tiles in the order in which they start, so none waits for one that has not.
class OrderedClaim {
 public:
  // A barrier.
  WARPMILL_DEVICE static u32 TakeTile(const SortArgs& args) {
    __shared__ u32 index;
    if (threadIdx.x == 0) index = u32(AtomicAdd(args.tables.statuses, 1));
    __syncthreads();
    return index;
  }

  WARPMILL_DEVICE OrderedClaim(const SortArgs& args, const SortTile& tile, u32 index)
      : cursor_(tile.rank == 0 ? CursorOf(args, tile) : nullptr),
        status_(args.tables.statuses + SortTables::kFirstStatus + u64{index} * kDigits +
                threadIdx.x) {}

  WARPMILL_DEVICE void Announce(u32 count) const {
    *status_ = cursor_ != nullptr ? kEnd | (*cursor_ + count) : kCount | count;
  }

  WARPMILL_DEVICE u64 Begin(u32 count) const {
    if (cursor_ != nullptr) return *cursor_;
    u64 begin = 0;
    u64 seen = 0;
    for (const volatile u64* earlier = status_ - kDigits; seen < kEnd; earlier -= kDigits) {
      do seen = *earlier;
      while (seen == 0);
      begin += seen % kCount;
    }
    *status_ = kEnd | (begin + count);
    return begin;
  }

 private:
  static constexpr u64 kCount = u64{1} << 62;
  static constexpr u64 kEnd = u64{1} << 63;

  const u64* cursor_;  // Only for the first tile of a range.
  volatile u64* status_;
};

}  // namespace warpmill::kernels
