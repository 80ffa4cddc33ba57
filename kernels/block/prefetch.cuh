#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// One thread asks for a stretch of global memory in the second-level cache, and does not wait.
// Before sm_90, and for a few bytes at either end, this does nothing.
template <class T>
WARPMILL_DEVICE void Prefetch([[maybe_unused]] const T* from, [[maybe_unused]] i64 count) {
#if __CUDA_ARCH__ >= 900
  const u64 begin = RoundUp<u64>(reinterpret_cast<u64>(from), 16);
  const u64 end = reinterpret_cast<u64>(from + count) / 16 * 16;
  if (begin >= end) return;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"(u32(end - begin)));
#endif
}

}  // namespace warpmill::kernels
