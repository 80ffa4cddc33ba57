#pragma once

#include "kernels/core/folds.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

#if __CUDA_ARCH__ >= 800
inline constexpr bool kHasWarpReduce = true;
#else
inline constexpr bool kHasWarpReduce = false;
#endif

// Gives every lane the fold of all lanes' states, in the order of the lanes.
template <class Fold>
WARPMILL_DEVICE typename Fold::State WarpReduce(typename Fold::State state) {
  if constexpr (kHasWarpReduce && kSame<Fold, folds::Sum<u32>>) {
    return __reduce_add_sync(kAllLanes, state);
  } else if constexpr (kHasWarpReduce && OneOf<Fold, folds::Sum<u64>, folds::Sum<i64>>) {
    const auto add = [&](int shift) {
      return u64{WarpReduce<folds::Sum<u32>>(state >> shift & 0xff'ffff)} << shift;
    };
    return add(0) + add(24) + add(48);
  } else if constexpr (kHasWarpReduce && kSame<Fold, folds::Min<u32>>) {
    return __reduce_min_sync(kAllLanes, state);
  } else if constexpr (kHasWarpReduce && kSame<Fold, folds::Max<u32>>) {
    return __reduce_max_sync(kAllLanes, state);
  } else if constexpr (kHasWarpReduce && OneOf<Fold, folds::Min<u64>, folds::Max<u64>>) {
    using Half = folds::Extreme<u32, kSame<Fold, folds::Max<u64>>>;
    const u32 high = WarpReduce<Half>(u32(state >> 32));
    return u64{high} << 32 | WarpReduce<Half>(state >> 32 == high ? u32(state) : Half::Identity());
  } else if constexpr (kHasWarpReduce && folds::kFinds<Fold>) {
    // The first of those with the best rank. Having found nothing ranks lowest, and comes last.
    using Rank = UnsignedOfWidth<Max<int>(sizeof(state.element), 4)>;
    const Rank rank = state.index < 0 ? 0 : Fold::RankOf(state.element);
    const u64 index = rank == WarpReduce<folds::Max<Rank>>(rank) ? state.index : -1;
    const u32 winners = __ballot_sync(kAllLanes, index == WarpReduce<folds::Min<u64>>(index));
    return Shuffle(state, __ffs(int(winners)) - 1);
  } else if constexpr (folds::kIsEach<Fold>) {
    return Fold::Zip([&]<int k, class Part>() { return WarpReduce<Part>(Get<k>(state)); });
  } else {
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const auto other = ShuffleXor(state, distance);
      const bool other_first = !Fold::kCommutative && (Lane() & distance) != 0;
      state = other_first ? Fold::Combine(other, state) : Fold::Combine(state, other);
    }
    return state;
  }
}

}  // namespace warpmill::kernels
