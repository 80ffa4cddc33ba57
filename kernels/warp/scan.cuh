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
      if constexpr (kSame<Fold, folds::Sum<u32>>) {
        // The shuffle itself tells whether there is such a lane.
        asm volatile(
            "{ .reg .pred exists; .reg .b32 earlier; shfl.sync.up.b32 earlier|exists, %0, %1, 0, "
            "-1;"
            "  @exists add.u32 %0, %0, earlier; }"
            : "+r"(inclusive_)
            : "r"(distance));
      } else {
        const State earlier = ShuffleUp(inclusive_, distance);
        if (Lane() >= distance) inclusive_ = Fold::Combine(earlier, inclusive_);
      }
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

// Like WarpScan, but a lane that has a head starts again: its state is that from its last head on.
// `carry` is the state before the first lane, and becomes that after the last. Returns the state
// before this lane.
template <class Fold>
WARPMILL_DEVICE auto WarpSegmentedScan(typename Fold::State state, bool has_head,
                                       typename Fold::State& carry) {
  // Bit 31 stands for this lane, and lower bits for earlier ones.
  const u32 heads = __ballot_sync(kAllLanes, has_head) << (kWarpSize - 1 - Lane());
  const int reach = Min(LeadingZeros(heads), Lane());
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const auto earlier = ShuffleUp(state, distance);
    if (distance <= reach) state = Fold::Append(earlier, state);
  }
  if (heads == 0) state = Fold::Append(carry, state);
  auto before = ShuffleUp(state, 1);
  if (Lane() == 0) before = carry;
  carry = Shuffle(state, kWarpSize - 1);
  return before;
}

}  // namespace warpmill::kernels
