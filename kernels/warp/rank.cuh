#pragma once

#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// The lanes whose digit, of kBits bits, equals this lane's. One vote for each bit takes the same
// time on any data, which the hardware's match instruction does not.
template <int kBits>
WARPMILL_DEVICE u32 WarpMatch(u32 digit) {
  u32 peers = kAllLanes;
#pragma unroll
  for (int bit = 0; bit < kBits; ++bit) {
    // In C++, the compiler tests each bit twice.
    asm volatile(
        "{ .reg .pred set; .reg .b32 votes;"
        "  and.b32 votes, %1, %2; setp.ne.u32 set, votes, 0;"
        "  vote.sync.ballot.b32 votes, set, -1; @!set not.b32 votes, votes;"
        "  and.b32 %0, %0, votes; }"
        : "+r"(peers)
        : "r"(digit), "r"(1U << bit));
  }
  return peers;
}

// Takes the next number from counters[digit], in the order of the lanes. The counters are this
// warp's own, in shared memory. A lane that is not `live` takes none, but its digit is in range.
template <int kBits>
WARPMILL_DEVICE u32 WarpRank(u32* counters, u32 digit, bool live = true) {
  const u32 peers = WarpMatch<kBits>(digit) & __ballot_sync(kAllLanes, live);
  const u32 rank = counters[digit] + __popc(peers & EarlierLanes());
  __syncwarp();
  const bool is_last = peers >> Lane() == 1;
  if (is_last) counters[digit] = rank + 1;
  __syncwarp();
  return rank;
}

}  // namespace warpmill::kernels
