// The first level of a segmented sort. A segment too long to be tiny is listed as a bucket would
// be.
#pragma once

#include "kernels/device/sort/work.cuh"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// A thread for each offset sets its bit among the heads.
template <SortShape kShape>
WARPMILL_DEVICE void SortMarkSegments(const SortArgs& args) {
  const i64 segment = i64{blockIdx.x} * kSortSegmentThreads + threadIdx.x;
  if (segment > args.segments) return;
  const i64 begin = args.offsets[segment];
  const i64 count = segment < args.segments ? args.offsets[segment + 1] - begin : 1;
  if (count > 0) atomicOr(&args.tables.heads[begin / 32], 1U << begin % 32);
  if (count > TinySegments::kLongest) ListUnsorted(args, {begin, count});
}

// The segment around place `at`, or an empty range if it is not tiny.
struct TinyRange {
  int begin = 0;
  int end = 0;

  WARPMILL_DEVICE TinyRange(const u32* heads, int at) {
    constexpr int kReach = TinySegments::kLongest / 32;
    const u32 so_far = ~0U >> (31 - at % 32);
    int low = at / 32;
    u32 below = heads[low] & so_far;
    while (below == 0 && low > at / 32 - kReach) below = heads[--low];
    int high = at / 32;
    u32 above = heads[high] & ~so_far;
    while (above == 0 && high < at / 32 + kReach) above = heads[++high];
    if (below == 0 || above == 0) return;
    begin = low * 32 + 31 - LeadingZeros(below);
    end = high * 32 + __ffs(int(above)) - 1;
    if (end - begin > TinySegments::kLongest) end = begin;
  }
};

// A block for each tile. Every key of a tiny segment counts those that come before it, which takes
// the same time on any keys. It also hands the level's tally to the host.
template <SortShape kShape>
WARPMILL_DEVICE void SortTinySegments(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  constexpr int kHalo = TinySegments::kLongest;
  constexpr int kStaged = TinySegments::kTile + 2 * kHalo;
  __shared__ Key codes[kStaged];
  __shared__ u32 heads[kStaged / 32];
  if (blockIdx.x == 0 && threadIdx.x == 0) *args.report = *args.tables.tally;
  const i64 base = i64{blockIdx.x} * TinySegments::kTile - kHalo;

  u32 word = 0;
  if (const i64 first = base + threadIdx.x * 32; threadIdx.x < kStaged / 32) {
    if (first >= 0 && first <= args.length) word = args.tables.heads[first / 32];
    heads[threadIdx.x] = word;
  }
  if (!__syncthreads_or(word != 0)) return;

  const typename Types::Order order(args.order);
  const Key* keys = static_cast<const Key*>(args.from.keys) + base;
  const int low = int(Max<i64>(-base, 0));
  const int high = int(Min<i64>(args.length - base, kStaged));
#pragma unroll
  for (int start = 0; start < kStaged; start += kSortSegmentThreads) {
    const int at = start + int(threadIdx.x);
    if (at >= low && at < high) codes[at] = Types::Code(order, keys[at]);
  }
  __syncthreads();

  for (int at = kHalo + int(threadIdx.x); at < Min(high, kStaged - kHalo);
       at += kSortSegmentThreads) {
    const TinyRange segment(heads, at);
    if (segment.begin == segment.end) continue;
    const Key code = codes[at];
    int place = segment.begin;
#pragma unroll 4
    for (int other = segment.begin; other < at; ++other) place += codes[other] <= code;
#pragma unroll 4
    for (int other = at + 1; other < segment.end; ++other) place += codes[other] < code;
    static_cast<Key*>(args.to.keys)[base + place] = kShape.stable() ? keys[at] : order.Decode(code);
    if constexpr (kShape.stable()) {
      using Value = typename Types::FinalValue;
      static_cast<Value*>(args.to.values)[base + place] =
          kShape.indices ? Value(base + at)
                         : static_cast<const Value*>(args.from.values)[base + at];
    }
  }
}

}  // namespace warpmill::kernels
