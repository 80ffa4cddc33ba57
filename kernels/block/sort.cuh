#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/block/merge_sort.cuh"
#include "kernels/block/scan.cuh"
#include "kernels/warp/sort.cuh"

namespace warpmill::kernels {

template <class Code>
struct CodeRange {
  Code low;
  Code high;
};

// The range of all threads' codes. A barrier.
template <int kThreads, class Code, int kItems>
WARPMILL_DEVICE CodeRange<Code> BlockRange(const Array<Code, kItems>& codes) {
  using Lows = BlockReduce<folds::Min<Code>, kThreads>;
  using Highs = BlockReduce<folds::Max<Code>, kThreads>;
  __shared__ typename Lows::Storage lows;
  __shared__ typename Highs::Storage highs;
  CodeRange<Code> own{codes[0], codes[0]};
#pragma unroll
  for (const Code code : codes.items) own = {Min(own.low, code), Max(own.high, code)};
  Lows::Post(own.low, lows);
  Highs::Post(own.high, highs);
  __syncthreads();
  return {Lows::FirstWarps(Lows::kWarps, lows), Highs::FirstWarps(Highs::kWarps, highs)};
}

// Sorts up to kThreads * kItems unsigned codes on chip.
//
// A counting sort spreads the codes linearly over about as many bins as there are codes, however
// wide they are. That leaves only short stretches out of order, which a few rounds of
// transpositions mend. Where bins are too crowded for that, a merge sort takes over.
//
// Codes that are kDistinct because each ends in an index fill a bin with some dozens whenever a key
// repeats that often. Those are ranked by counting.
template <OneOf<u32, u64> Code, int kThreads, int kItems, int kBinsEach, bool kDistinct = false>
class BlockSort {
  static constexpr int kBins = kThreads * kBinsEach;
  static constexpr int kMaxRounds = 16;
  using Bins = Vector<u32, 4>;
  using Sums = BlockScan<folds::Sum<u32>, kThreads>;
  static_assert(kBinsEach % 4 == 0);

 public:
  using Layout = BlockStriped<kThreads, kItems>;
  static constexpr int kCapacity = kThreads * kItems;

  struct Storage {
    alignas(16) u32 bins[kBins];
    typename Sums::Storage sums;
    alignas(16) Code codes[kCapacity];
  };

  // Must come before a barrier that comes before Sort().
  WARPMILL_DEVICE static void Clear(Storage& storage) {
#pragma unroll
    for (int j = 0; j < kBinsEach / 4; ++j) OwnBins(storage)[j] = {};
  }

  // Leaves the first `count` codes of the layout sorted in `storage.codes`. All lie in `range`. A
  // barrier.
  WARPMILL_DEVICE static void Sort(Storage& storage, const Array<Code, kItems>& codes, int count,
                                   CodeRange<Code> range) {
    const BinOf bin_of(range);
    ForEachItem<Layout>(count, [&](int j) { atomicAdd(&storage.bins[bin_of(codes[j])], 1); });
    __syncthreads();
    bool crowded = ScanBins(storage) >= kMaxRounds;
    if constexpr (kDistinct) crowded = __syncthreads_or(crowded);
    else __syncthreads();
    ForEachItem<Layout>(
        count, [&](int j) { return atomicAdd(&storage.bins[bin_of(codes[j])], 1); },
        [&](int j, u32 place) { storage.codes[place] = codes[j]; });
    // The codes are mended a warp's worth at a time, so the last warp's are padded.
    for (int i = count + int(threadIdx.x); i < RoundUp(count, kWarpCodes); i += kThreads) {
      storage.codes[i] = Highest<Code>();
    }
    __syncthreads();
    if (bin_of.IsExact()) return;

    if (!kDistinct || !crowded) {
      bool sorted = MendWarps(storage, count);
      __syncthreads();
      sorted &= MendSeams(storage, count);
      if (__syncthreads_and(sorted)) return;
    }
    if constexpr (kDistinct) {
      if (TryRanking(storage, count, bin_of)) return;
    }
    // A short stretch is quicker to sort in a warp's registers than by five merges.
    constexpr bool kByWarps = kItems <= 8;
    if constexpr (kByWarps) SortWarps(storage, count);
    BlockMergeSort<kThreads, kItems, kByWarps ? kWarpSize : 0>(
        storage.codes, count, [](Code a, Code b) { return a < b; });
  }

 private:
  static constexpr int kWarpCodes = kWarpSize * kItems;

  // Maps a range of codes onto the bins, keeping their order.
  class BinOf {
   public:
    WARPMILL_DEVICE explicit BinOf(CodeRange<Code> range)
        : low_(range.low),
          span_((range.high - range.low) | 1),
          spare_bits_(LeadingZeros(span_)),
          scale_(u32(float(kBins - 1) * 0x1p32F / float(Normalize(span_)))) {}

    WARPMILL_DEVICE u32 operator()(Code code) const {
      return __umulhi(Normalize(code - low_), scale_);
    }

    // Whether different codes always fall into different bins.
    WARPMILL_DEVICE bool IsExact() const { return span_ < kBins - 2; }

   private:
    WARPMILL_DEVICE u32 Normalize(Code offset) const {
      return u32(offset << spare_bits_ >> (8 * sizeof(Code) - 32));
    }

    Code low_;
    Code span_;
    int spare_bits_;
    u32 scale_;
  };

  // An odd number of vectors for each thread avoids bank conflicts.
  WARPMILL_DEVICE static Bins* OwnBins(Storage& storage) {
    return reinterpret_cast<Bins*>(storage.bins + threadIdx.x * kBinsEach);
  }

  // Turns the bins' sizes into their starts. Gives all bits that this thread's sizes have.
  WARPMILL_DEVICE static u32 ScanBins(Storage& storage) {
    Bins* own = OwnBins(storage);
    u32 sum = 0;
    u32 bits = 0;
#pragma unroll
    for (int j = 0; j < kBinsEach / 4; ++j) {
      const Bins sizes = own[j];
      sum += sizes[0] + sizes[1] + sizes[2] + sizes[3];
      bits |= sizes[0] | sizes[1] | sizes[2] | sizes[3];
    }
    u32 next = Sums(sum, storage.sums).Exclusive();
#pragma unroll
    for (int j = 0; j < kBinsEach / 4; ++j) {
      const Bins sizes = own[j];
      own[j] = Bins::Of([&](int i) { return (next += sizes[i]) - sizes[i]; });
    }
    return bits;
  }

  // Each warp sorts its own stretch of the codes, and returns whether it could.
  WARPMILL_DEVICE static bool MendWarps(Storage& storage, int count) {
    if (Warp() * kWarpCodes >= count) return true;
    constexpr int kWidth = sizeof(Code) == 4 && kItems % 4 == 0 ? 4 : 2;
    using Piece = Vector<Code, kWidth>;
    auto* own = reinterpret_cast<Piece*>(storage.codes + threadIdx.x * kItems);
    Array<Code, kItems> codes;
#pragma unroll
    for (int j = 0; j < kItems / kWidth; ++j) {
      const Piece piece = own[j];
#pragma unroll
      for (int i = 0; i < kWidth; ++i) codes[j * kWidth + i] = piece[i];
    }
    const bool sorted = WarpTranspositionSort(codes, kMaxRounds);
#pragma unroll
    for (int j = 0; j < kItems / kWidth; ++j) {
      own[j] = Piece::Of([&](int i) { return codes[j * kWidth + i]; });
    }
    return sorted;
  }

  // Each warp merges the 32 codes around the start of its stretch, and returns whether that was far
  // enough: the bin that straddles the seam may be longer.
  WARPMILL_DEVICE static bool MendSeams(Storage& storage, int count) {
    if (Warp() == 0 || Warp() * kWarpCodes >= count) return true;
    Code* around = storage.codes + Warp() * kWarpCodes - kWarpSize / 2;
    const Code merged = WarpMergeHalves(around[Lane()]);
    around[Lane()] = merged;
    return around[-1] <= merged && merged <= around[kWarpSize];
  }

  // Once the codes are in their bins, which then hold their ends.
  WARPMILL_DEVICE static u32 StartOf(const Storage& storage, u32 bin) {
    return bin == 0 ? 0 : storage.bins[bin - 1];
  }

  // Each code counts the lower ones in its bin, unless that would take too long. A barrier.
  __device__ __noinline__ static bool TryRanking(Storage& storage, int count, BinOf bin_of) {
    constexpr u32 kMostComparisons = 96;  // For each code, on average.
    u32 comparisons = 0;
    for (u32 bin = threadIdx.x; bin < kBins; bin += kThreads) {
      const u32 size = storage.bins[bin] - StartOf(storage, bin);
      comparisons += size * size;
    }
    if (Sums(comparisons, storage.sums).Total() > kMostComparisons * count) return false;

    using Pair = Vector<Code, 2>;
    Array<u16, kItems> ranks;
#pragma unroll 1
    for (int j = 0, place = int(threadIdx.x); place < count; ++j, place += kThreads) {
      const Code code = storage.codes[place];
      const u32 bin = bin_of(code);
      // A code from the bin on either side counts as it should.
      const int start = int(StartOf(storage, bin) & ~1U);
      const int end = int(storage.bins[bin]);
      int rank = start;
#pragma unroll 4
      for (int other = start; other < end; other += 2) {
        const Pair pair = *reinterpret_cast<const Pair*>(storage.codes + other);
        rank += (pair[0] < code) + (pair[1] < code);
      }
      ranks[j] = u16(rank);
    }
    Array<Code, kItems> codes;
    ForEachItem<Layout>(count,
                        [&](int j) { codes[j] = storage.codes[threadIdx.x + j * kThreads]; });
    __syncthreads();
    ForEachItem<Layout>(count, [&](int j) { storage.codes[ranks[j]] = codes[j]; });
    __syncthreads();
    return true;
  }

  // Each warp sorts its own stretch of the codes, whatever their order.
  WARPMILL_DEVICE static void SortWarps(Storage& storage, int count) {
    if (Warp() * kWarpCodes >= count) return;
    Code* stretch = storage.codes + Warp() * kWarpCodes;
    Array<Code, 8> codes;
#pragma unroll
    for (int j = 0; j < 8; ++j)
      codes[j] = j < kItems ? stretch[j * kWarpSize + Lane()] : Highest<Code>();
    WarpGroupSort(codes, kWarpSize);
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      if (const int place = Lane() * 8 + j; place < kWarpCodes) stretch[place] = codes[j];
    }
  }
};

}  // namespace warpmill::kernels
