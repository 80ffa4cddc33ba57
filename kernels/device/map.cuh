// In this layer, a function such as DeviceMap() or SortMerge() is the whole body of a kernel,
// launched as its policy says.
#pragma once

#include "kernels/core/functions.h"
#include "kernels/device/arguments.h"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Stores each part of each row in its own output. A block for each tile.
template <TilePolicy kPolicy, class SourceType>
WARPMILL_DEVICE void DeviceMap(const SourceType& source, const MapArgs& args) {
  using Row = RowOf<SourceType>;
  constexpr int kItems = kPolicy.items;
  const i64 first = i64{blockIdx.x} * kPolicy.TileSize() + Warp() * kPolicy.WarpSize();

  WarpLoad<kItems, kPolicy.lines, kPolicy.batch>(
      source, first, args.length, [&](int offset, const Array<Row, kItems>& rows, int valid) {
        StaticFor<Row::kSize>([&]<int k>(Constant<k>) {
          using T = TupleElement<k, Row>;
          StoreVector(args.outputs.As<T>(k) + first + offset,
                      Vector<T, kItems>::Of([&](int i) { return Get<k>(rows[i]); }), valid);
        });
      });
}

}  // namespace warpmill::kernels
