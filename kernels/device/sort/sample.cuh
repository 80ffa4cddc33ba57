// The kernel that draws a sample of the keys, fits the first level's curve, and chooses the route.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/last_block.cuh"
#include "kernels/device/sort/curve.cuh"
#include "kernels/device/sort/work.cuh"

namespace warpmill::kernels {

inline constexpr int kThreadsPerProbe = 8;

// Sorts a key for every few threads of the block, by counting. Gives how many of them have an
// equal. A barrier, before and after.
template <class Key, int kCount>
WARPMILL_DEVICE int SortProbes(Key (&probes)[kCount]) {
  __syncthreads();
  const int own = int(threadIdx.x) / kThreadsPerProbe;
  const Key key = probes[own];
  u32 rank = 0;
  u32 equals = 0;
#pragma unroll 8
  for (int other = int(threadIdx.x) % kThreadsPerProbe; other < kCount; other += kThreadsPerProbe) {
    rank += probes[other] < key || (probes[other] == key && other < own);
    equals += probes[other] == key;
  }
  for (int distance = 1; distance < kThreadsPerProbe; distance *= 2) {
    rank += ShuffleXor(rank, distance);
    equals += ShuffleXor(equals, distance);
  }
  const int repeated = __syncthreads_count(equals > 1) / kThreadsPerProbe;
  if (threadIdx.x % kThreadsPerProbe == 0) probes[rank] = key;
  __syncthreads();
  return repeated;
}

// Turns the cells' counts of samples into their shares of the positions. One block calls this.
//
// A cell of few samples may by chance, or by rounding, get too little for its keys, and one bucket
// that overflows costs a whole further level. So a fiftieth of the positions goes to such cells.
WARPMILL_DEVICE void ShareOutPositions(const volatile u32* counted, u32* cells, u32 samples) {
  using Sums = BlockScan<folds::Sum<u64>, SortCurve::kThreads>;  // Doubts above counts.
  constexpr int kOwn = SortCurve::kCells / SortCurve::kThreads;
  __shared__ Sums::Storage storage;
  u32* own = cells + threadIdx.x * kOwn;
  Array<u64, kOwn> weights;
  u64 sum = 0;
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    const auto count = float(counted[threadIdx.x * kOwn + i]);
    const float doubt = Clamp(16 + count * (3 * rsqrtf(count + 1) - 0.1F), 0.0F, 4 * count);
    sum += weights[i] = u64{u32(doubt)} << 32 | u32(count);
  }

  const Sums sums(sum, storage);
  const auto doubts = float(sums.Total() >> 32);
  const float per_doubt = Min(float(samples) / 50, doubts) / Max(doubts, 1.0F);
  const float per_sample = 65535.0F / (float(samples) + per_doubt * doubts);
  u64 rank = sums.Exclusive();
  const auto position = [&] {
    return u32((float(u32(rank)) + per_doubt * float(u32(rank >> 32))) * per_sample);
  };
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    const u32 start = position();
    rank += weights[i];
    own[i] = start << 16 | (position() - start);
  }
}

// Two for each thread of a block, none from the same run of neighbours as another.
template <class T>
using Picks = Array<T, 2>;
inline constexpr int kPicks = 2 * SortCurve::kThreads;

// How many of the picks share their slot with more than `most` others. `counters` has a word for
// each cell. A barrier, before and after.
WARPMILL_DEVICE int CountCrowded(u32* counters, Picks<u32> slots, float most) {
  __syncthreads();
  for (u32& slot : slots.items) counters[slot %= SortCurve::kCells] = 0;
  __syncthreads();
  for (const u32 slot : slots.items) atomicAdd(&counters[slot], 1);
  __syncthreads();
  int crowded = 0;
  for (const u32 slot : slots.items)
    crowded += __syncthreads_count(float(counters[slot] - 1) > most);
  return crowded;
}

// The codes from `low` to `high` and a quarter more on either side, if counting those would be
// quick and leave few keys astray; or else none. A barrier.
template <class Code>
WARPMILL_DEVICE SortCodes ChooseCodes(const SortArgs& args, Code low, Code high, Picks<Code> picks,
                                      u32* counters) {
  if (high - low > args.most_codes) return {};
  const Code margin = (high - low) / 4;
  low -= Min(low, margin);
  high += Min<Code>(~high, margin);
  const SortCodes codes{low, u32(high - low) + 1};
  if (codes.count > args.most_codes) return {};

  int strays = 0;
  for (const Code code : picks.items) strays += __syncthreads_count(code < low || code > high);
  if (strays > kPicks / 400) return {};
  if (codes.count <= args.most_codes_on_chip) return codes;
  // Atomics on one cache line run one after another.
  const Picks<u32> lines{u32(picks[0] - low) / 16, u32(picks[1] - low) / 16};
  return CountCrowded(counters, lines, kPicks * 0.003F) == 0 ? codes : SortCodes{};
}

// One thread calls this.
WARPMILL_DEVICE void TakeRoute(const SortArgs& args, SortRoute route, SortCodes codes = {}) {
  args.tables.tally->route = route;
  if (route == SortRoute::kSplitters) {
    args.tables.next_segments.Put(0, SortSegment::Of({0, args.length}, args.capacity));
  } else if (route == SortRoute::kCounting) {
    args.verdict->codes = codes;
    __threadfence_system();
  }
  args.verdict->route = u32(route);
}

// Each block counts its own samples into the cells.
template <SortShape kShape>
WARPMILL_DEVICE void SortFitCurve(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  constexpr int kThreads = SortCurve::kThreads;
  constexpr int kOwn = SortCurve::kSamplesPerBlock / kThreads;
  constexpr int kRun = 4;  // Neighbours cost no further traffic.
  constexpr int kProbes = kThreads / kThreadsPerProbe;
  __shared__ SortCurve local;
  __shared__ Key probes[kProbes];
  const Key* keys = static_cast<const Key*>(args.from.keys);

  Array<Key, kOwn> samples;
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    const u32 n = (blockIdx.x * kOwn + i) * kThreads + threadIdx.x;
    samples[i] = keys[RandomIndex(args.seed, n / kRun, args.length - kRun + 1) + n % kRun];
  }
  // Every block draws the same probes, and so chooses the same pivot.
  const typename Types::Order order(args.order);
  if (threadIdx.x < kProbes) {
    probes[threadIdx.x] = order.Encode(keys[RandomIndex(~args.seed, threadIdx.x, args.length)]);
  }
  for (u32 i = threadIdx.x; i < SortCurve::kCells; i += kThreads) local.cells[i] = 0;
  const float repeated = float(SortProbes(probes)) / kProbes;
  if (repeated > 0.875F) {
    if (blockIdx.x == 0 && threadIdx.x == 0) TakeRoute(args, SortRoute::kSplitters);
    return;
  }
  if (threadIdx.x == 0) {
    KeyDistance<kShape>::Choose(args.order, probes[kProbes / 8], probes[kProbes / 2],
                                probes[kProbes * 7 / 8], local);
  }
  __syncthreads();

  const KeyDistance<kShape> distance(args.order, local.pivot, local.scale, local.shift);
#pragma unroll
  for (const Key key : samples.items) atomicAdd(&local.cells[CellAt(distance(key))], 1);
  __syncthreads();
  SortCurve& curve = *args.tables.curve;
  const bool is_alone = gridDim.x == 1;
  for (u32 i = threadIdx.x; i < SortCurve::kCells && !is_alone; i += kThreads) {
    if (local.cells[i] != 0) atomicAdd(&curve.cells[i], local.cells[i]);
  }

  if (!is_alone && !IsLastBlock(args.ticket)) return;
  if (threadIdx.x == 0) {
    curve.pivot = local.pivot;
    curve.scale = local.scale;
    curve.shift = local.shift;
  }
  ShareOutPositions(is_alone ? local.cells : curve.cells, local.cells,
                    gridDim.x * SortCurve::kSamplesPerBlock);
  __syncthreads();
  for (u32 i = threadIdx.x; i < SortCurve::kCells; i += kThreads) curve.cells[i] = local.cells[i];

  Picks<Key> picks{};
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    if (i % kRun == threadIdx.x % kRun) picks[i / kRun] = samples[i];
  }
  Picks<u32> buckets;
  for (int i = 0; i < 2; ++i) {
    buckets[i] =
        BucketIn(local.cells[CellAt(distance(picks[i]))], distance(picks[i]), args.buckets);
  }
  if constexpr (kShape.has_counting()) {
    const SortCodes codes =
        ChooseCodes<Key>(args, probes[1], probes[kProbes - 2],
                         {order.Encode(picks[0]), order.Encode(picks[1])}, local.cells);
    if (codes.count > 0) {
      if (threadIdx.x == 0) TakeRoute(args, SortRoute::kCounting, codes);
      return;
    }
  }
  const float mean = float{kPicks} / float(Min<u32>(args.buckets, SortCurve::kCells));
  const int crowded = CountCrowded(local.cells, buckets, mean + 2 * sqrtf(mean) + 0.25F);
  if (threadIdx.x == 0) {
    TakeRoute(args,
              RouteFor(kShape, args.length, float(crowded) / kPicks, repeated, args.radix_percent));
  }
}

}  // namespace warpmill::kernels
