#pragma once

#include "kernels/core/folds.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// The folds of the lanes' states, in the order of the lanes.
template <class Fold>
class WarpScan {
 public:
  using State = typename Fold::State;

  WARPMILL_DEVICE explicit WarpScan(State state) : own_(state), inclusive_(state) {
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const State earlier = ShuffleUp(inclusive_, distance);
      if (Lane() >= distance) inclusive_ = Fold::Combine(earlier, inclusive_);
    }
  }

  WARPMILL_DEVICE State Inclusive() const { return inclusive_; }

  WARPMILL_DEVICE State Exclusive() const {
    if constexpr (folds::kIsIntegerSum<Fold>) return inclusive_ - own_;
    const State earlier = ShuffleUp(inclusive_, 1);
    return Lane() == 0 ? Fold::Identity() : earlier;
  }

  WARPMILL_DEVICE State Total() const { return Shuffle(inclusive_, kWarpSize - 1); }

 private:
  State own_;
  State inclusive_;
};

}  // namespace warpmill::kernels
