// The later levels: choosing each segment's splitters, counting its digits and placing them.
#pragma once

#include "kernels/block/bitonic_sort.cuh"
#include "kernels/block/load.cuh"
#include "kernels/block/scan.cuh"
#include "kernels/device/sort/split.cuh"
#include "kernels/device/sort/work.cuh"

namespace warpmill::kernels {

// Splitters form a search tree, stored level by level from node 1, so that the lanes of a warp read
// different banks. This is the node of the n-th smallest, from 1.
WARPMILL_DEVICE u32 SplitterNode(u32 n, u32 leaves) { return (leaves + n) >> __ffs(int(n)); }

template <SortShape kShape>
WARPMILL_DEVICE auto* SplitterTree(const SortTables& tables, u32 first_digit) {
  return static_cast<typename SortTypes<kShape>::Key*>(tables.splitters) + first_digit / 2;
}

// A block for each segment sorts a sample of it, and lists its tiles.
template <SortShape kShape>
WARPMILL_DEVICE void SortChooseSplitters(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  constexpr u32 kMaxSamples = 2048;
  __shared__ Key samples[kMaxSamples];
  const SortSegment segment = args.tables.segments[blockIdx.x];
  const u32 leaves = segment.Digits() / 2;
  const u32 count = Min(kMaxSamples, 64 * leaves);
  const typename Types::Order order(args.order);
  const Key* keys = static_cast<const Key*>(args.from.keys) + segment.range.begin;

#pragma unroll 8
  for (u32 i = threadIdx.x; i < count; i += kSortSampleThreads) {
    const i64 index = RandomIndex(args.seed, segment.range.begin + i, segment.range.count);
    samples[i] = Types::Code(order, keys[index]);
  }
  BlockBitonicSort(samples, int(count));
  const auto splitter = [&](u32 n) {
    return samples[Min(n, segment.parts - 1) * count / segment.parts];
  };
  const u32 n = threadIdx.x;
  const bool has_splitter = n > 0 && n < leaves;
  if (has_splitter) {
    SplitterTree<kShape>(args.tables, segment.first_digit)[SplitterNode(n, leaves)] = splitter(n);
  }
  const u32 below_median = __syncthreads_count(has_splitter && splitter(n) < splitter(leaves / 2));
  ListTiles(args.tables.tiles + segment.first_tile,
            CeilDiv<i64>(segment.range.count, args.tile_size), segment.range, args.tile_size,
            segment.first_digit, 2 * leaves, 2 * below_median + 1);
}

// A key's digit is twice the number of splitters below it, plus one if it equals the next.
template <SortShape kShape>
class SplitterDigits {
  using Types = SortTypes<kShape>;

 public:
  using Key = typename Types::Key;
  static constexpr bool kRadix = false;

  // The whole block calls this, and then needs a barrier.
  WARPMILL_DEVICE SplitterDigits(const SortArgs& args, const SortTile& tile)
      : order_(args.order), leaves_(tile.digits / 2), median_digit_(tile.median_digit) {
    if (threadIdx.x > 0 && threadIdx.x < leaves_) {
      Tree()[threadIdx.x] = SplitterTree<kShape>(args.tables, tile.first_digit)[threadIdx.x];
    }
  }

  // Whole warps call this. Four searches at a time hide each other's latency.
  WARPMILL_DEVICE Array<u32, 4> operator()(const Array<Key, 4>& keys) const {
    Array<Key, 4> codes;
    Array<u32, 4> nodes{1, 1, 1, 1};
    Array<bool, 4> equal{};
#pragma unroll
    for (int i = 0; i < 4; ++i) codes[i] = Types::Code(order_, keys[i]);
    // What overfills a bucket is most often one key.
    const Key median = Tree()[1];
    if (__all_sync(kAllLanes, (codes[0] == median) & (codes[1] == median) & (codes[2] == median) &
                                  (codes[3] == median))) {
      return {median_digit_, median_digit_, median_digit_, median_digit_};
    }
#pragma unroll 1
    for (u32 width = 1; width < leaves_; width *= 2) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Key splitter = Tree()[nodes[i]];
        equal[i] |= codes[i] == splitter;
        nodes[i] = 2 * nodes[i] + (codes[i] > splitter);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) nodes[i] = 2 * (nodes[i] - leaves_) + equal[i];
    return nodes;
  }

  // Without a payload, keys equal to a splitter are simply written anew.
  WARPMILL_DEVICE static constexpr bool Moves(u32 digit) {
    return kShape.stable() || digit % 2 == 0;
  }

 private:
  WARPMILL_DEVICE static Key* Tree() {
    __shared__ Key tree[SortSegment::kMaxParts];
    return tree;
  }

  typename Types::Order order_;
  u32 leaves_;
  u32 median_digit_;
};

// A block for each tile.
template <SortShape kShape>
WARPMILL_DEVICE void SortCountDigits(const SortArgs& args) {
  using Key = typename SortTypes<kShape>::Key;
  static_assert(kSortSegmentThreads == kDigits);
  __shared__ u32 counts[kDigits];
  const SortTile tile = args.tables.tiles[blockIdx.x];
  const SplitterDigits<kShape> digits_of(args, tile);
  counts[threadIdx.x] = 0;
  __syncthreads();

  constexpr int kItems = 8;
  using Layout = BlockStriped<kSortSegmentThreads, kItems>;
  for (u32 start = 0; start < tile.count; start += kItems * kSortSegmentThreads) {
    const Key* from = static_cast<const Key*>(args.from.keys) + tile.begin + start;
    const int left = int(tile.count - start);
    const auto keys = BlockLoad<Layout>(from, left);
#pragma unroll
    for (int j = 0; j < kItems; j += 4) {
      const Array<u32, 4> digits = digits_of({keys[j], keys[j + 1], keys[j + 2], keys[j + 3]});
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if ((j + i) * Layout::kStride < left - int(threadIdx.x)) atomicAdd(&counts[digits[i]], 1);
      }
    }
  }
  __syncthreads();
  if (const u32 count = counts[threadIdx.x]; count != 0) {
    AtomicAdd(&args.tables.counts[tile.first_digit + threadIdx.x], count);
  }
}

// A block for each segment finds where its digits start, and lists the work that they make.
template <SortShape kShape>
WARPMILL_DEVICE void SortPlaceDigits(const SortArgs& args) {
  using Sums = BlockScan<folds::Sum<i64>, kSortSegmentThreads>;
  __shared__ Sums::Storage storage;
  const SortTables& tables = args.tables;
  const SortSegment segment = tables.segments[blockIdx.x];
  const u32 digit = threadIdx.x;
  const u64 count = digit < segment.Digits() ? tables.counts[segment.first_digit + digit] : 0;
  const SortRange range{segment.range.begin + i64(Sums(count, storage).Exclusive()), i64(count)};
  if (digit < segment.Digits()) tables.cursors[segment.first_digit + digit] = range.begin;
  if (digit % 2 == 0) ListUnsorted(args, range);

  const bool settled = digit % 2 == 1 && count != 0;
  const auto* tree = SplitterTree<kShape>(tables, segment.first_digit);
  ListSettled(args, settled ? range : SortRange{},
              settled ? tree[SplitterNode(digit / 2 + 1, segment.Digits() / 2)] : 0);
}

// A block for each tile.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortSplitSegments(const SortArgs& args) {
  SplitKernel<kShape, kPolicy, SplitterDigits<kShape>>::Run(args);
}

}  // namespace warpmill::kernels
