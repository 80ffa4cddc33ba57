#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/device/tile_prefix.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// This warp's room in shared memory for part k of its rows.
template <int k, TilePolicy kPolicy, class Row>
WARPMILL_DEVICE TupleElement<k, Row>* SlabOf() {
  int bytes_before = 0;
  StaticFor<k>([&]<int j>(Constant<j>) { bytes_before += sizeof(TupleElement<j, Row>); });
  u8* part = DynamicShared<u8>() + bytes_before * kPolicy.TileSize();
  return reinterpret_cast<TupleElement<k, Row>*>(part) + Warp() * kPolicy.WarpSize();
}

// Keeps the rows whose last part is true, in one pass with a block for each tile. Each warp packs
// its own survivors into shared memory, and copies them out once it knows where they go.
template <TilePolicy kPolicy, class SourceType>
WARPMILL_DEVICE void DeviceSelect(const SourceType& source, const SelectArgs& args) {
  using Row = RowOf<SourceType>;
  using Prefix = TilePrefix<folds::Sum<u64>, kPolicy.threads>;
  constexpr int kValues = Row::kSize - 1;
  __shared__ typename Prefix::Storage storage;
  Prefix prefix(args.tree, storage);
  const i64 first = i64{prefix.tile()} * kPolicy.TileSize() + Warp() * kPolicy.WarpSize();

  u32 kept = 0;
  WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
      source, first, args.length, [&](int /*offset*/, const auto& rows, int /*valid*/) {
        u32 own = 0;
#pragma unroll
        for (const Row& row : rows.items) own += Get<kValues>(row);
        const WarpScan<folds::Sum<u32>> lanes(own);
        u32 place = kept + lanes.Exclusive();
        kept += lanes.Total();
#pragma unroll
        for (const Row& row : rows.items) {
          if (!Get<kValues>(row)) continue;
          StaticFor<kValues>(
              [&]<int k>(Constant<k>) { SlabOf<k, kPolicy, Row>()[place] = Get<k>(row); });
          ++place;
        }
      });

  const u64 before = prefix.BeforeWarp(kept);
  StaticFor<kValues>([&]<int k>(Constant<k>) {
    WarpCopy(args.outputs.As<TupleElement<k, Row>>(k) + before, SlabOf<k, kPolicy, Row>(),
             int(kept));
  });
  if (prefix.IsLastWarp() && Lane() == 0) *args.count = i64(before + kept);
}

}  // namespace warpmill::kernels
