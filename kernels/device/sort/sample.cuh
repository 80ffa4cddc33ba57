// The kernel that draws a sample of the keys, fits the first level's curve, and chooses the route.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/last_block.cuh"
#include "kernels/device/sort/curve.cuh"

namespace warpmill::kernels {

// The n-th random index below `count`.
WARPMILL_DEVICE i64 RandomIndex(u64 seed, u64 n, i64 count) {
  return i64(__umul64hi(Scramble(seed + n), u64(count)));
}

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

// The share of the keys that lie in buckets far fuller than the mean, from two samples for each
// thread of the block. It overwrites the cells. A barrier, before and after.
WARPMILL_DEVICE float CrowdedShare(u32* cells, Array<u32, 2> distances, u32 buckets) {
  constexpr float kSamples = 2 * SortCurve::kThreads;
  __syncthreads();
  Array<u32*, 2> counters;
  for (int i = 0; i < 2; ++i) {
    const u32 bucket = BucketIn(cells[CellAt(distances[i])], distances[i], buckets);
    counters[i] = cells + bucket % SortCurve::kCells;
  }
  __syncthreads();
  for (u32* counter : counters.items) *counter = 0;
  __syncthreads();
  for (u32* counter : counters.items) atomicAdd(counter, 1);
  __syncthreads();
  const float mean = kSamples / float(Min<u32>(buckets, SortCurve::kCells));
  int crowded = 0;
  for (const u32* counter : counters.items) {
    crowded += __syncthreads_count(float(*counter - 1) > mean + 2 * sqrtf(mean) + 0.25F);
  }
  return float(crowded) / kSamples;
}

// One thread calls this.
WARPMILL_DEVICE void TakeRoute(const SortArgs& args, SortRoute route) {
  args.tables.tally->route = route;
  *args.route = u32(route);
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
  if (threadIdx.x < kProbes) {
    const typename Types::Order order(args.order);
    probes[threadIdx.x] = order.Encode(keys[RandomIndex(~args.seed, threadIdx.x, args.length)]);
  }
  for (u32 i = threadIdx.x; i < SortCurve::kCells; i += kThreads) local.cells[i] = 0;
  const float repeated = float(SortProbes(probes)) / kProbes;
  if (repeated > 0.875F) {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    args.tables.next_segments.Put(0, SortSegment::Of({0, args.length}, args.capacity));
    TakeRoute(args, SortRoute::kSplitters);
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

  bool radix = false;
  if constexpr (kShape.has_radix()) {
    // One sample of each run, as neighbours may be alike.
    Array<u32, kOwn / kRun> apart{};
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      if (i % kRun == threadIdx.x % kRun) apart[i / kRun] = distance(samples[i]);
    }
    const float crowded = CrowdedShare(local.cells, apart, args.buckets);
    radix = PrefersRadix(args.length, crowded, repeated, args.radix_percent);
  }
  if (threadIdx.x == 0) TakeRoute(args, radix ? SortRoute::kRadix : SortRoute::kBuckets);
}

}  // namespace warpmill::kernels
