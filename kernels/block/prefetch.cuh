#pragma once

#include "kernels/core/source.h"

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

template <class T>
WARPMILL_DEVICE const T* ElementsOf(const T* column) {
  return column;
}
template <class T>
WARPMILL_DEVICE const T* ElementsOf(WithPrevious<T> paired) {
  return paired.column;
}

// Likewise for the columns of `count` rows, as far as they lie below `length`.
template <class SourceType>
WARPMILL_DEVICE void PrefetchRows(const SourceType& source, i64 first, i64 count, i64 length) {
  if (first >= length) return;
  Apply(
      [&](auto... column) {
        (Prefetch(ElementsOf(column) + first, Min(count, length - first)), ...);
      },
      source.columns);
}

}  // namespace warpmill::kernels
