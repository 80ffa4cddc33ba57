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

// The first `valid` elements of a vector; the others mean nothing. Packed elements are read as the
// aligned words that hold them, so up to 3 bytes on either side are read too.
template <int kSize, class T>
WARPMILL_DEVICE Vector<T, kSize> LoadUnaligned(const T* from, int valid = kSize) {
  using Result = Vector<T, kSize>;
  if constexpr (sizeof(typename Result::Word) == 4 && sizeof(T) < 4) {
    const int skew = int(reinterpret_cast<u64>(from) % 4);
    const u32* words = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(from) - skew);
    const int end = valid > 0 ? skew + valid * int{sizeof(T)} : 0;
    const auto word = [&](int i) { return 4 * i < end ? words[i] : 0; };
    Result vector;
    u32 low = word(0);
#pragma unroll
    for (int i = 0; i < Result::kWords; ++i) {
      const u32 high = word(i + 1);
      vector.words[i] = __funnelshift_r(low, high, 8 * skew);
      low = high;
    }
    return vector;
  } else {
    return Result::Of([&](int i) { return i < valid ? from[i] : T{}; });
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
struct VectorWithNeighbours {
  T previous;
  Vector<T, kSize> vector;
  T next;

  WARPMILL_DEVICE Neighbours<T> operator[](int i) const {
    return {i == 0 ? previous : vector[Max(i - 1, 0)], vector[i],
            i == kSize - 1 ? next : vector[Min(i + 1, kSize - 1)]};
  }
};

template <int kSize, int kCount, class T>
WARPMILL_DEVICE auto LoadVectors(WithNeighbours<T> around, i64 index) {
  const auto vectors = LoadVectors<kSize, kCount>(around.column, index);
  Array<VectorWithNeighbours<T, kSize>, kCount> loaded;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const i64 first = index + i * kWarpSize * kSize;
    const i64 last = first + kSize - 1;
    loaded[i] = {i == 0 ? around.Before(first) : around.column[first - 1], vectors[i],
                 around.After(last)};
  }
  return loaded;
}

// One vector, of which only the first `valid` elements exist.
template <int kSize, class T>
WARPMILL_DEVICE Vector<T, kSize> LoadSome(const T* column, i64 index, int valid) {
  return LoadUnaligned<kSize>(column + index, valid);
}

template <int kSize, class T>
WARPMILL_DEVICE auto LoadSome(WithNeighbours<T> around, i64 index, int valid) {
  const bool has_next = valid > 0 && index + valid < around.length;
  return VectorWithNeighbours<T, kSize>{
      valid > 0 ? around.Before(index) : T{},
      LoadUnaligned<kSize>(around.column + index, Min(valid + has_next, kSize)),
      valid == kSize && has_next ? around.column[index + kSize] : T{}};
}

// Reads the rows from `first` to `end`, but at most kLines lines of them. A line is kItems
// consecutive rows for each lane, and kBatch lines are in flight at a time. For each line in turn,
// all lanes call
//
//   visit(offset, rows, valid)
//
// with their first row's distance from `first`. Only the first `valid` rows lie below `end`; the
// others are zero, and the source is not asked for them. With kAhead, the next batch is on its way
// while one is visited, which takes twice the registers.
template <int kItems, int kLines, int kBatch, bool kAhead = false, class SourceType, class Visit>
WARPMILL_DEVICE void WarpLoad(const SourceType& source, i64 first, i64 end, Visit visit) {
  static_assert(kLines % kBatch == 0);
  constexpr int kLine = kWarpSize * kItems;
  constexpr int kStep = kBatch * kLine;
  const int available = int(Clamp<i64>(end - first, 0, kLines * kLine));
  const int own = Lane() * kItems;
  Array<RowOf<SourceType>, kItems> rows;
  const auto load_batch = [&](int start) {
    const auto load = [&](auto... column) {
      return MakeTuple(LoadVectors<kItems, kBatch>(column, first + start + own)...);
    };
    return Apply(load, source.columns);
  };

  int start = 0;
  decltype(load_batch(0)) next;
  if (kAhead && kStep <= available) next = load_batch(0);
#pragma unroll 1
  for (; start + kStep <= available; start += kStep) {
    const auto loaded = kAhead ? next : load_batch(start);
    if (kAhead && start + 2 * kStep <= available) next = load_batch(start + kStep);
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

  if (start == available) return;

  // What is left is less than a batch. Its lines too are loaded together, and then move up a queue,
  // so that one copy of the code serves them all.
  const auto valid_at = [&](int offset) { return Clamp(available - offset, 0, kItems); };
  const auto load_line = [&](int offset) {
    const auto load = [&](auto... column) {
      return MakeTuple(LoadSome<kItems>(column, first + offset, valid_at(offset))...);
    };
    return Apply(load, source.columns);
  };
  Array<decltype(load_line(0)), kBatch> queue;
#pragma unroll
  for (int line = 0; line < kBatch; ++line) queue[line] = load_line(start + line * kLine + own);
#pragma unroll 1
  for (; start < available; start += kLine) {
    const int offset = start + own;
    const int valid = valid_at(offset);
    const i64 index = first + offset;
    __builtin_assume(index >= 0);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const auto evaluate = [&](const auto&... vectors) {
        return source.function(index + i, vectors[i]...);
      };
      rows[i] = {};
      if (i < valid) rows[i] = Apply(evaluate, queue[0]);
    }
    visit(offset, rows, valid);
#pragma unroll
    for (int line = 1; line < kBatch; ++line) queue[line - 1] = queue[line];
  }
}

}  // namespace warpmill::kernels
