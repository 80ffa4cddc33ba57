// The first level: counting the buckets, placing them, and the digits that split keys into them.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/count.cuh"
#include "kernels/device/sort/curve.cuh"
#include "kernels/device/sort/split.cuh"
#include "kernels/device/sort/work.cuh"

namespace warpmill::kernels {

// Launched as DeviceCount() is.
template <SortShape kShape>
WARPMILL_DEVICE void SortCountBuckets(const SortArgs& args) {
  using Key = typename SortTypes<kShape>::Key;
  if (args.tables.tally->route > SortRoute::kBuckets) return;
  const BucketOf<kShape> bucket_of(args);
  const auto buckets = MakeSource([&](i64 /*index*/, Key key) { return MakeTuple(bucket_of(key)); },
                                  static_cast<const Key*>(args.from.keys));
  DeviceCount<CountPolicy({kShape.key_bytes, kShape.key_bytes})>(
      buckets, {args.length, args.tables.counts, args.buckets, args.window});
}

// A block for each coarse digit finds where its buckets start, and lists the work that they make.
template <SortShape kShape>
WARPMILL_DEVICE void SortPlaceBuckets(const SortArgs& args) {
  using Sum = folds::Sum<i64>;
  __shared__ BlockReduce<Sum, kSortPlaceThreads>::Storage earlier_storage;
  __shared__ BlockScan<Sum, kSortPlaceThreads>::Storage own_storage;
  const SortTables& tables = args.tables;
  if (tables.tally->route > SortRoute::kBuckets) return;
  const u32 digits = 1U << args.fine_bits;
  const u32 first_bucket = blockIdx.x * digits;
  const u32 bucket = first_bucket + threadIdx.x;

  const u64 count = threadIdx.x < digits ? tables.counts[bucket] : 0;
  u64 earlier = 0;
#pragma unroll 8
  for (u32 i = threadIdx.x; i < first_bucket; i += kSortPlaceThreads) earlier += tables.counts[i];
  const u64 begin = BlockReduce<Sum, kSortPlaceThreads>::Reduce(earlier, earlier_storage);
  const BlockScan<Sum, kSortPlaceThreads> sums(count, own_storage);
  const SortRange own{i64(begin + sums.Exclusive()), i64(count)};
  const SortRange all{i64(begin), i64(sums.Total())};
  if constexpr (kShape.narrow()) ListSettled(args, own, bucket);
  else ListUnsorted(args, own);

  if (threadIdx.x < digits) tables.cursors[bucket] = own.begin;
  if (threadIdx.x == 0) tables.coarse_cursors[blockIdx.x * SortTables::kCoarseStride] = begin;
  // A spare slot for each block lets it find its tiles without knowing the other blocks' sizes.
  const i64 first_tile = all.begin / args.tile_size + blockIdx.x;
  const i64 end_tile = (all.begin + all.count) / args.tile_size + blockIdx.x + 1;
  ListTiles(tables.tiles + first_tile, end_tile - first_tile, all, args.tile_size, first_bucket,
            digits);
}

// The digits of a split on the first level: the high or the low bits of the buckets.
template <SortShape kShape>
class BucketDigits {
 public:
  using Key = typename SortTypes<kShape>::Key;
  static constexpr bool kRadix = false;

  WARPMILL_DEVICE BucketDigits(const SortArgs& args, const SortTile& tile)
      : bucket_of_(args), shift_(args.coarse ? args.fine_bits : 0), first_(tile.first_digit) {}

  WARPMILL_DEVICE Array<u32, 4> operator()(const Array<Key, 4>& keys) const {
    Array<u32, 4> digits;
#pragma unroll
    for (int i = 0; i < 4; ++i) digits[i] = (bucket_of_(keys[i]) >> shift_) - first_;
    return digits;
  }

  WARPMILL_DEVICE static constexpr bool Moves(u32 /*digit*/) { return true; }

 private:
  BucketOf<kShape> bucket_of_;
  u32 shift_;
  u32 first_;
};

// A block for each tile.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortSplitBuckets(const SortArgs& args) {
  SplitKernel<kShape, kPolicy, BucketDigits<kShape>>::Run(args);
}

}  // namespace warpmill::kernels
