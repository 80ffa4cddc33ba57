// Reading consecutive rows, from addresses that need only be aligned to their elements.
#pragma once

#include "kernels/core/containers.h"
#include "kernels/core/source.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

template <int kSize, class T>
WARPMILL_DEVICE bool IsVectorAligned(const T* address) {
  return reinterpret_cast<u64>(address) % alignof(Vector<T, kSize>) == 0;
}

// Packed elements are read as the aligned words that hold them, so up to 3 bytes on either side are
// read too.
template <int kSize, class T>
WARPMILL_DEVICE Vector<T, kSize> LoadUnaligned(const T* from) {
  using Result = Vector<T, kSize>;
  if constexpr (sizeof(typename Result::Word) == 4 && sizeof(T) < 4) {
    const int skew = int(reinterpret_cast<u64>(from) % 4);
    const u32* words = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(from) - skew);
    Result vector;
    u32 low = words[0];
#pragma unroll
    for (int i = 0; i < Result::kWords; ++i) {
      const u32 high = i + 1 < Result::kWords || skew != 0 ? words[i + 1] : 0;
      vector.words[i] = __funnelshift_r(low, high, 8 * skew);
      low = high;
    }
    return vector;
  } else {
    return Result::Of([&](int i) { return from[i]; });
  }
}

// Starts kCount loads from `index` on, a warp's worth of vectors apart, before it needs any of
// them.
template <int kSize, int kCount, class T>
WARPMILL_DEVICE Array<Vector<T, kSize>, kCount> LoadVectors(const T* column, i64 index) {
  const T* from = column + index;
  Array<Vector<T, kSize>, kCount> vectors;
  if (IsVectorAligned<kSize>(from)) {
    const auto* aligned = reinterpret_cast<const Vector<T, kSize>*>(from);
#pragma unroll
    for (int i = 0; i < kCount; ++i) vectors[i] = aligned[i * kWarpSize];
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      vectors[i] = LoadUnaligned<kSize>(from + i * kWarpSize * kSize);
  }
  return vectors;
}

template <class T, int kSize>
struct VectorWithPrevious {
  Vector<T, kSize> vector;
  T previous;

  WARPMILL_DEVICE Neighbours<T> operator[](int i) const {
    return {i == 0 ? previous : vector[Max(i - 1, 0)], vector[i]};
  }
};

template <int kSize, int kCount, class T>
WARPMILL_DEVICE auto LoadVectors(WithPrevious<T> paired, i64 index) {
  const auto vectors = LoadVectors<kSize, kCount>(paired.column, index);
  Array<VectorWithPrevious<T, kSize>, kCount> loaded;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const i64 before = index + i * kWarpSize * kSize - 1;
    loaded[i] = {vectors[i], paired.column[i == 0 ? Max<i64>(before, 0) : before]};
  }
  return loaded;
}

// Reads kLines lines from row `first` on. A line is kItems consecutive rows for each lane, and
// kBatch lines are in flight at a time. For each line in turn, all lanes call
//
//   visit(offset, rows, valid)
//
// with their first row's distance from `first`. Only the first `valid` rows lie below `length`; the
// others are zero, and the source is not asked for them.
template <int kItems, int kLines, int kBatch, class SourceType, class Visit>
WARPMILL_DEVICE void WarpLoad(const SourceType& source, i64 first, i64 length, Visit visit) {
  static_assert(kLines % kBatch == 0);
  constexpr int kLine = kWarpSize * kItems;
  const int available = int(Clamp<i64>(length - first, 0, kLines * kLine));
  const int own = Lane() * kItems;
  Array<RowOf<SourceType>, kItems> rows;

  int start = 0;
#pragma unroll 1
  for (; start + kBatch * kLine <= available; start += kBatch * kLine) {
    const auto load = [&](auto... column) {
      return MakeTuple(LoadVectors<kItems, kBatch>(column, first + start + own)...);
    };
    const auto loaded = Apply(load, source.columns);
#pragma unroll
    for (int line = 0; line < kBatch; ++line) {
      const int offset = start + line * kLine + own;
      const i64 index = first + offset;
      __builtin_assume(index >= 0);
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        const auto evaluate = [&](const auto&... vectors) {
          return source.function(index + i, vectors[line][i]...);
        };
        rows[i] = Apply(evaluate, loaded);
      }
      visit(offset, rows, kItems);
    }
  }

#pragma unroll 1
  for (; start < kLines * kLine; start += kLine) {
    const int offset = start + own;
    const int valid = Clamp(available - offset, 0, kItems);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      rows[i] = {};
      if (i < valid) rows[i] = source[first + offset + i];
    }
    visit(offset, rows, valid);
  }
}

}  // namespace warpmill::kernels
