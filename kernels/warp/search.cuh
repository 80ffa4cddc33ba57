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

}  // namespace warpmill::kernels
