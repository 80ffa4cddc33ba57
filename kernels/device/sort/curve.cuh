// The first level's map from keys to buckets, and the kernel that fits it.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/last_block.cuh"
#include "kernels/device/sort/arguments.h"

namespace warpmill::kernels {

// A key's distance from the pivot as a float, in bits that never decrease along the order. Keys
// that tie get the same bits.
template <SortShape kShape>
class KeyDistance {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using Real = Conditional<sizeof(Key) == 8, double, float>;
  static constexpr u32 kSign = kSignBit<u32>;

 public:
  WARPMILL_DEVICE KeyDistance(OrderSpec order, u64 pivot, double scale, double shift)
      : order_(order), pivot_(Key(pivot)), scale_(Real(scale)), shift_(Real(shift)) {}

  WARPMILL_DEVICE u32 operator()(Key key) const {
    if constexpr (kShape.float_keys) {
      // The minimum sends NaNs to the far end, and the addition turns -0 into +0.
      const auto distance = float(fma(BitCast<Real>(key), scale_, shift_));
      const u32 bits = BitCast<u32>(fminf(distance, Highest<float>()) + 0.0F);
      return bits ^ (u32(i32(bits) >> 31) | kSign);
    } else {
      const Key code = order_.Encode(key);
      const bool below = code < pivot_;
      return BitCast<u32>(float(below ? pivot_ - code : code - pivot_)) ^ (below ? ~kSign : kSign);
    }
  }

  // Chooses the pivot from the codes at 1/8, 1/2 and 7/8 of a sample. Cells are finest near it, so
  // it is zero for keys of many magnitudes, and the median for keys that huddle far from zero.
  WARPMILL_DEVICE static void Choose(OrderSpec spec, Key low, Key median, Key high,
                                     SortCurve& curve) {
    const typename Types::Order order(spec);
    const Key zero = order.Encode(0);
    const double sign = spec.flip != 0 ? -1 : 1;
    const auto signed_distance = [&](Key code) {
      if constexpr (kShape.float_keys) return sign * BitCast<Real>(order.Decode(code));
      else return code < zero ? -double(zero - code) : double(code - zero);
    };
    const double from = signed_distance(low);
    const double to = signed_distance(high);
    const bool huddled = Max(from, -to) > to - from;
    curve.pivot = huddled ? median : zero;

    // Doubles are brought into the range of floats.
    const double pivot = huddled ? signed_distance(median) : 0;
    const double reach = Max(to - pivot, pivot - from);
    const bool scalable = sizeof(Key) == 8 && reach > 0x1p-1000 && reach < 0x1p1000;
    const double scale = scalable ? 1 / BitCast<double>(BitCast<u64>(reach) >> 52 << 52) : 1;
    curve.scale = sign * scale;
    curve.shift = -pivot * scale;
  }

 private:
  typename Types::Order order_;
  Key pivot_;
  Real scale_;
  Real shift_;
};

// Gives a key's bucket on the first level.
template <SortShape kShape>
class BucketOf {
  using Key = typename SortTypes<kShape>::Key;

 public:
  WARPMILL_DEVICE explicit BucketOf(const SortArgs& args)
      : curve_(*args.tables.curve),
        distance_(args.order, curve_.pivot, curve_.scale, curve_.shift),
        buckets_(args.buckets) {}

  WARPMILL_DEVICE u32 operator()(Key key) const {
    const u32 distance = distance_(key);
    const u32 cell = __ldg(&curve_.cells[distance >> (32 - SortCurve::kCellBits)]);
    const u32 position =
        (cell & 0xffff'0000) + __umulhi(cell << 16, distance << SortCurve::kCellBits);
    return __umulhi(position, buckets_);
  }

 private:
  const SortCurve& curve_;
  KeyDistance<kShape> distance_;
  u32 buckets_;
};

template <SortShape kShape>
  requires(kShape.narrow())
class BucketOf<kShape> {
  using Types = SortTypes<kShape>;

 public:
  WARPMILL_DEVICE explicit BucketOf(const SortArgs& args) : order_(args.order) {}
  WARPMILL_DEVICE u32 operator()(typename Types::Key key) const { return Types::Code(order_, key); }

 private:
  typename Types::Order order_;
};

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

// Fits the curve. Each block counts its own samples into the cells.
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
  if (SortProbes(probes) > kProbes * 7 / 8) {
    if (blockIdx.x == 0 && threadIdx.x == 0) args.tables.tally->skipped = true;
    return;
  }
  if (threadIdx.x == 0) {
    KeyDistance<kShape>::Choose(args.order, probes[kProbes / 8], probes[kProbes / 2],
                                probes[kProbes * 7 / 8], local);
  }
  __syncthreads();

  const KeyDistance<kShape> distance(args.order, local.pivot, local.scale, local.shift);
#pragma unroll
  for (const Key key : samples.items) {
    atomicAdd(&local.cells[distance(key) >> (32 - SortCurve::kCellBits)], 1);
  }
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
  ShareOutPositions(is_alone ? local.cells : curve.cells, curve.cells,
                    gridDim.x * SortCurve::kSamplesPerBlock);
}

}  // namespace warpmill::kernels
