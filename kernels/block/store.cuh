#pragma once

#include "kernels/block/layout.cuh"

namespace warpmill::kernels {

// Stores item(j) for each of this thread's items in a tile of `count` elements.
template <class Layout, class T, class Item>
WARPMILL_DEVICE void BlockStore(T* tile, int count, Item item) {
  T* own = tile + Layout::First();
  ForEachItem<Layout>(count, item, [&](int j, T value) { own[j * Layout::kStride] = value; });
}

}  // namespace warpmill::kernels
