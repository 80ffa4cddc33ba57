// Atomics on 64-bit words, which CUDA spells with another type.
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

}  // namespace warpmill::kernels
