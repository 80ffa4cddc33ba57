#pragma once

#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// Copies global to shared memory past the registers and the first-level cache, with all of it in
// flight at once. Returns false, having done nothing, if the GPU cannot or `from` is not aligned to
// 16 bytes. A warp calls this once at most.
template <int kBytes, int kMode>
WARPMILL_DEVICE bool TryWarpBulkCopy(void* to, const void* from) {
  static_assert(kBytes % 512 == 0);
  if (reinterpret_cast<u64>(from) % 16 != 0) return false;
  const auto target = u32(__cvta_generic_to_shared(to));
  if constexpr (kMode == 2) {
    __shared__ u64 barriers[kWarpSize];
    const auto barrier = u32(__cvta_generic_to_shared(&barriers[Warp()]));
    if (Lane() == 0) {
      asm volatile(
          "mbarrier.init.shared::cta.b64 [%0], 1;"
          "fence.proxy.async.shared::cta;"
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, "
          "[%0];" ::"r"(barrier),
          "n"(kBytes), "r"(target), "l"(from)
          : "memory");
    }
    __syncwarp();
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], 0; @!done "
        "bra again; }" ::"r"(barrier)
        : "memory");
  } else {
#pragma unroll
    for (int at = 0; at < kBytes; at += 512) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target + Lane() * 16 + at),
                   "l"(static_cast<const u8*>(from) + Lane() * 16 + at)
                   : "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
  }
  return true;
}

}  // namespace warpmill::kernels
