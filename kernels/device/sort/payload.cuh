#pragma once

#include "kernels/block/load.cuh"
#include "kernels/block/prefetch.cuh"
#include "kernels/device/sort/arguments.h"

namespace warpmill::kernels {

// This thread's items of the payload of the `count` keys from `begin` on.
template <SortShape kShape, class Layout>
WARPMILL_DEVICE auto LoadPayload(SortSide side, i64 begin, int count) {
  using Value = typename SortTypes<kShape>::Value;
  if (kShape.indices && side.values == nullptr) {
    const i64 first = begin + Layout::First();
    Array<Value, Layout::kItems> indices;
#pragma unroll
    for (int j = 0; j < Layout::kItems; ++j) {
      indices[j] = Value(first + j * Layout::kStride);
    }
    return indices;
  }
  return BlockLoad<Layout, Reuse::kNo>(static_cast<const Value*>(side.values) + begin, count);
}

// Fetches keys and payload for a later block. One thread calls this.
template <SortShape kShape>
WARPMILL_DEVICE void PrefetchRange(SortSide side, SortRange range) {
  using Types = SortTypes<kShape>;
  Prefetch(static_cast<const typename Types::Key*>(side.keys) + range.begin, range.count);
  if (side.values == nullptr) return;
  Prefetch(static_cast<const typename Types::Value*>(side.values) + range.begin, range.count);
}

}  // namespace warpmill::kernels
