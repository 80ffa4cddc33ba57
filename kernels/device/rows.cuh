#pragma once

#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"

namespace warpmill::kernels {

// Calls visit(first, rows, valid) for every line of WarpLoad(). The blocks of a row of the grid
// take turns at the tiles, and each thread gets its rows in order.
template <TilePolicy kPolicy, class SourceType, class Visit>
WARPMILL_DEVICE void ForEachLine(const SourceType& source, i64 length, Visit visit) {
  const i64 stride = i64{gridDim.x} * kPolicy.TileSize();
  for (i64 first = i64{blockIdx.x} * kPolicy.TileSize() + Warp() * kPolicy.WarpSize();
       first < length; first += stride) {
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch, kPolicy.ahead != 0>(
        source, first, length,
        [&](int offset, const auto& rows, int valid) { visit(first + offset, rows, valid); });
  }
}

// Likewise, with visit(row, index).
template <TilePolicy kPolicy, class SourceType, class Visit>
WARPMILL_DEVICE void ForEachRow(const SourceType& source, i64 length, Visit visit) {
  ForEachLine<kPolicy>(source, length, [&](i64 first, const auto& rows, int valid) {
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (i < valid) visit(rows[i], first + i);
    }
  });
}

}  // namespace warpmill::kernels
