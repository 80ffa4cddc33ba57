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
//
// A part whose bit is set in kIndexParts is the low 16 bits of the row's index, and comes out
// whole.
template <TilePolicy kPolicy, bool kPartition, u32 kIndexParts, class SourceType>
WARPMILL_DEVICE void DeviceSelect(const SourceType& source, const SelectArgs& args) {
  using Row = RowOf<SourceType>;
  using Prefix = TilePrefix<folds::Sum<u64>, kPolicy.threads>;
  constexpr int kValues = Row::kSize - 1;
  constexpr int kSlab = kPolicy.WarpSize();
  __shared__ typename Prefix::Storage storage;
  Prefix prefix(args.tree, storage);
  const i64 first = i64{prefix.tile()} * kPolicy.TileSize() + Warp() * kSlab;
  const Slab<Row, kSlab, kValues> slab(DynamicShared<u8>());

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
          const int place = keep || !kPartition ? rank : kSlab - 1 - (offset + i - rank);
          rank += keep;
          if (!keep && !kPartition) continue;
          StaticFor<kValues>(
              [&]<int k>(Constant<k>) { slab.template Part<k>()[place] = Get<k>(rows[i]); });
        }
      });

  const auto before = i64(prefix.BeforeWarp(kept));
  StaticFor<kValues>([&]<int k>(Constant<k>) {
    constexpr bool kIsIndex = (kIndexParts >> k & 1) != 0;
    static_assert(!kIsIndex || kSlab <= 1 << 16);
    using T = Conditional<kIsIndex, i64, TupleElement<k, Row>>;
    const auto* packed = slab.template Part<k>();
    const auto unpack = [&](T* to, int count, int start, int step) {
      WarpStore(to, count, [&]<int n>(Constant<n>, int at) {
        return Vector<T, n>::Of([&](int i) -> T {
          const auto part = packed[start + step * (at + i)];
          if constexpr (kIsIndex) return first + u16(part - first);
          else return part;
        });
      });
    };
    T* kept_to = args.outputs.As<T>(kPartition ? 2 * k : k) + before;
    if constexpr (kIsIndex) unpack(kept_to, kept, 0, 1);
    else WarpCopy(kept_to, packed, kept);
    if constexpr (kPartition) {
      const int others = int(Clamp<i64>(args.length - first, 0, kSlab)) - kept;
      unpack(args.outputs.As<T>(2 * k + 1) + first - before, others, kSlab - 1, -1);
    }
  });
  if (prefix.IsLastWarp() && Lane() == 0) *args.count = before + kept;
}

}  // namespace warpmill::kernels
