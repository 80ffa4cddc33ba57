#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/device/tile_prefix.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/slab.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Keeps the rows whose last part is true, in one pass with a block for each tile. Each warp packs
// its own survivors into shared memory, and copies them out once it knows where they go. A
// partition packs the other rows from the far end of the same slab, and has two outputs for each
// part.
template <TilePolicy kPolicy, bool kPartition, class SourceType>
WARPMILL_DEVICE void DeviceSelect(const SourceType& source, const SelectArgs& args) {
  using Row = RowOf<SourceType>;
  using Prefix = TilePrefix<folds::Sum<u64>, kPolicy.threads>;
  constexpr int kValues = Row::kSize - 1;
  constexpr int kSlab = kPolicy.WarpSize();
  __shared__ typename Prefix::Storage storage;
  Prefix prefix(args.tree, storage);
  const i64 first = i64{prefix.tile()} * kPolicy.TileSize() + Warp() * kSlab;
  const Slab<Row, kSlab, kPolicy.threads / kWarpSize> slab(DynamicShared<u8>());

  int kept = 0;
  WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
      source, first, args.length, [&](int offset, const auto& rows, int /*valid*/) {
        u32 own = 0;
#pragma unroll
        for (const Row& row : rows.items) own += Get<kValues>(row);
        const WarpScan<folds::Sum<u32>> lanes(own);
        int rank = kept + int(lanes.Exclusive());
        kept += int(lanes.Total());
#pragma unroll
        for (int i = 0; i < kPolicy.items; ++i) {
          const bool keep = Get<kValues>(rows[i]);
          const int place = keep ? rank : kSlab - 1 - (offset + i - rank);
          rank += keep;
          if (!keep && !kPartition) continue;
          StaticFor<kValues>(
              [&]<int k>(Constant<k>) { slab.template Part<k>()[place] = Get<k>(rows[i]); });
        }
      });

  const auto before = i64(prefix.BeforeWarp(kept));
  StaticFor<kValues>([&]<int k>(Constant<k>) {
    using T = TupleElement<k, Row>;
    const T* packed = slab.template Part<k>();
    WarpCopy(args.outputs.As<T>(kPartition ? 2 * k : k) + before, packed, kept);
    if constexpr (kPartition) {
      const int others = int(Max<i64>(0, Min<i64>(args.length - first, kSlab))) - kept;
      WarpStore(args.outputs.As<T>(2 * k + 1) + first - before, others,
                [&]<int n>(Constant<n>, int at) {
                  return Vector<T, n>::Of([&](int i) { return packed[kSlab - 1 - at - i]; });
                });
    }
  });
  if (prefix.IsLastWarp() && Lane() == 0) *args.count = before + kept;
}

}  // namespace warpmill::kernels
