// Writing consecutive elements, to addresses that need only be aligned to their elements. No byte
// outside the range is touched.
#pragma once

#include "kernels/core/containers.h"
#include "kernels/warp/lanes.cuh"
#include "kernels/warp/load.cuh"

namespace warpmill::kernels {

// One lane stores the first `valid` elements of its vector.
template <class T, int kSize>
WARPMILL_DEVICE void StoreVector(T* to, const Vector<T, kSize>& vector, int valid = kSize) {
  if (valid >= kSize && IsVectorAligned<kSize>(to)) {
    // The compiler would merge an assignment with the path below, and store elements one by one.
    constexpr int kBytes = sizeof(vector);
    static_assert(kBytes <= 16);
    using Whole = Conditional<kBytes == 16, uint4, UnsignedOfWidth<kBytes>>;
    __stwb(reinterpret_cast<Whole*>(to), BitCast<Whole>(vector));
    return;
  }
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    if (i < valid) to[i] = vector[i];
  }
}

// Stores `count` elements so that each instruction fills whole cache lines. `read(Constant<n>, i)`
// gives elements i to i + n as a vector.
template <class T, class Read>
WARPMILL_DEVICE void WarpStore(T* to, int count, Read read) {
  constexpr int kPerWord = Max<int>(1, 4 / sizeof(T));
  constexpr int kLine = kWarpSize * kPerWord;
  const int skew = int(reinterpret_cast<u64>(to) / sizeof(T) % kLine);
#pragma unroll 4
  for (int at = Lane() * kPerWord - skew; at < count; at += kLine) {
    if (at >= 0 && at + kPerWord <= count) {
      *reinterpret_cast<Vector<T, kPerWord>*>(to + at) = read(Constant<kPerWord>{}, at);
    } else if constexpr (kPerWord > 1) {
      for (int i = Max(at, 0); i < Min(at + kPerWord, count); ++i)
        to[i] = read(Constant<1>{}, i)[0];
    }
  }
}

template <class To, class From>
WARPMILL_DEVICE void WarpCopy(To* __restrict__ to, const From* __restrict__ from, int count) {
  WarpStore(to, count, [&]<int n>(Constant<n>, int at) {
    if constexpr (kSame<To, From>) return LoadUnaligned<n>(from + at);
    else return Vector<To, n>::Of([&](int i) { return To(from[at + i]); });
  });
}

// to[i] = element(i), for each i below `count`.
template <class T, class Function>
WARPMILL_DEVICE void WarpTabulate(T* to, int count, Function element) {
  WarpStore(to, count, [&]<int n>(Constant<n>, int at) {
    return Vector<T, n>::Of([&](int i) { return element(at + i); });
  });
}

template <class T>
WARPMILL_DEVICE void WarpFill(T* to, T value, int count) {
  WarpTabulate(to, count, [&](int) { return value; });
}

}  // namespace warpmill::kernels
