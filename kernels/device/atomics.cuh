// Atomics that CUDA spells with other types, or only in libcu++.
#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

WARPMILL_DEVICE u64 AtomicAdd(u64* word, u64 amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(word), amount);
}

WARPMILL_DEVICE u64 AtomicCas(u64* word, u64 expected, u64 value) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, value);
}

WARPMILL_DEVICE void AtomicMax(u64* word, u64 value) {
  atomicMax(reinterpret_cast<unsigned long long*>(word), value);
}

// Counts one of `all` arrivals, and is true for the last, which leaves the counter zero again. That
// thread can then read all that the others wrote before. It is cheaper than __threadfence(), which
// also puts all fences in one order.
WARPMILL_DEVICE bool ArrivesLast(u32* counter, u32 all) {
  u32 earlier = 0;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(earlier)
               : "l"(counter), "r"(all - 1)
               : "memory");
  return earlier == all - 1;
}

}  // namespace warpmill::kernels
