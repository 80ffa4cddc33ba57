// How a tile of a split finds room for its keys. Thread d calls Announce() with the tile's count of
// digit d, and later Begin() for where the first of them goes.
#pragma once

#include "kernels/block/rank.cuh"
#include "kernels/device/sort/work.cuh"

namespace warpmill::kernels {

WARPMILL_DEVICE u64* CursorOf(const SortArgs& args, const SortTile& tile) {
  return args.coarse ? args.tables.coarse_cursors + threadIdx.x * SortTables::kCoarseStride +
                           args.radix_pass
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
    if (threadIdx.x == 0) index = u32(AtomicAdd(args.tables.statuses, 1)) - args.earlier_tiles;
    __syncthreads();
    return index;
  }

  WARPMILL_DEVICE OrderedClaim(const SortArgs& args, const SortTile& tile, u32 index)
      : cursor_(CursorOf(args, tile)),
        status_(args.tables.statuses + SortTables::kFirstStatus + u64{index} * kDigits +
                threadIdx.x),
        stamp_(u64{args.stamp} << kStampShift),
        rank_(tile.rank) {}

  WARPMILL_DEVICE void Announce(u32 count) const {
    *status_ = stamp_ | (rank_ == 0 ? kEnd | (*cursor_ + count) : count);
  }

  // Tiles that start together have far to look back, so they read several statuses at a time.
  WARPMILL_DEVICE u64 Begin(u32 count) const {
    constexpr int kAtOnce = 4;
    if (rank_ == 0) return *cursor_;
    u64 begin = 0;
    for (u32 back = 1;;) {
      Array<u64, kAtOnce> seen;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) seen[i] = *(status_ - u64{Min(back + i, rank_)} * kDigits);
#pragma unroll
      for (const u64 status : seen.items) {
        if (status < stamp_) break;
        ++back;
        begin += status % kEnd;
        if ((status & kEnd) == 0) continue;
        *status_ = stamp_ | kEnd | (begin + count);
        return begin;
      }
    }
  }

 private:
  // A status is the split's stamp, this flag, and a count or an end.
  static constexpr int kStampShift = 50;
  static constexpr u64 kEnd = u64{1} << (kStampShift - 1);

  const u64* cursor_;
  volatile u64* status_;
  u64 stamp_;
  u32 rank_;
};

}  // namespace warpmill::kernels
