#pragma once

#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// As PartitionPoint(), in a fifth of the round trips.
template <class Predicate>
WARPMILL_DEVICE i64 WarpPartitionPoint(i64 count, Predicate before) {
  i64 first = 0;
  while (count > 0) {
    const i64 step = CeilDiv<i64>(count, kWarpSize);
    const i64 probe = (Lane() + 1) * step - 1;
    const i64 passed =
        __popc(__ballot_sync(kAllLanes, probe < count && before(first + probe))) * step;
    first += passed;
    count = Min(step - 1, count - passed);
  }
  return first;
}

// Likewise, in one round trip if `guess` is right, and in few if it is near.
template <class Predicate>
WARPMILL_DEVICE i64 WarpPartitionPointNear(i64 guess, i64 count, Predicate before) {
  constexpr int kHalf = kWarpSize / 2;
  const auto probe_of = [&](int lane) {
    return guess + (lane < kHalf ? -(1 << (kHalf - 1 - lane)) : (1 << (lane - kHalf)) - 1);
  };
  const i64 probe = probe_of(Lane());
  const int passed =
      __popc(__ballot_sync(kAllLanes, probe < 0 || (probe < count && before(probe))));
  const i64 low = passed == 0 ? 0 : Clamp<i64>(probe_of(passed - 1) + 1, 0, count);
  const i64 high = passed == kWarpSize ? count : Clamp(probe_of(passed), low, count);
  return low + WarpPartitionPoint(high - low, [&](i64 i) { return before(low + i); });
}

}  // namespace warpmill::kernels
