#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/device/look_back.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/scan.cuh"
#include "kernels/warp/slab.cuh"

namespace warpmill::kernels {

// Where the i-th of `count` parts lies in memory.
template <bool kReverse>
WARPMILL_INLINE constexpr int Turn(int i, int count) {
  return kReverse ? count - 1 - i : i;
}

template <class... Fields>
WARPMILL_INLINE constexpr int WidestOf(Tuple<Fields...> /*row*/) {
  int widest = 1;
  ((widest = Max<int>(widest, sizeof(Fields))), ...);
  return widest;
}

// Brings every row together with the fold of the rows before it, in one pass with a block for each
// tile. The tile waits for its prefix in shared memory, which holds several times what registers
// would; that is what keeps enough loads in flight. Each warp works alone on a slab of the tile,
// but for the prefix. A warp's part is whole 16-byte vectors, for each lane, of a row's widest
// field.
//
// A reverse pass cuts the same tiles as a forward one, and takes tiles, slabs, lanes and rows from
// the other end. `Pass` has:
//
//   Fold                         with Identity() and Combine()
//   kItems                       how many rows a lane hands to Emit() at a time
//   Filler()                     the row that stands past the end
//   Step(state, row)             the state after a row
//   Emit(first, rows, valid, state)
//                                where `state` is that before these rows
template <TilePolicy kPolicy, bool kReverse, class Pass, class SourceType>
class PrefixPass {
  using Row = RowOf<SourceType>;
  using Fold = typename Pass::Fold;
  using State = typename Fold::State;
  static constexpr int kSlab = kPolicy.WarpSize();
  static constexpr int kWarps = kPolicy.threads / kWarpSize;
  using Rows = Slab<Row, kSlab>;

 public:
  // `start` is the state before the first row.
  WARPMILL_DEVICE static void Run(const Pass& pass, const SourceType& source, const Parts& parts,
                                  State start) {
    __shared__ u32 tile;
    if (threadIdx.x == 0) tile = TakeTile(parts.tree);
    __syncthreads();
    const i64 own_tile = Turn<kReverse>(int(tile), int(gridDim.x));
    const i64 first = (own_tile * kWarps + Turn<kReverse>(Warp(), kWarps)) * parts.rows;
    const int count = parts.RowsFrom(first);
    const Rows slab(DynamicShared<u8>());

    Park(pass, source, first, count, parts.rows, slab);
    __syncwarp();
    const State before = BeforeWarp(parts.tree, tile, Total(pass, slab, parts.rows));
    Emit(pass, slab, first, count, Fold::Combine(start, before));
  }

 private:
  // Through registers, which measured faster than the asynchronous copies even for a plain array.
  WARPMILL_DEVICE static void Park(const Pass& pass, const SourceType& source, i64 first, int count,
                                   int room, const Rows& slab) {
    constexpr int kItems = kPolicy.items;
    constexpr int kLine = kWarpSize * kItems;
    WarpLoad<kItems, kPolicy.lines, kPolicy.batch, kPolicy.ahead != 0>(
        source, first, first + count, [&](int offset, const auto& rows, int valid) {
          slab.template Write<kItems>(offset, [&](int i) {
            Row row = pass.Filler();
            if (i < valid) row = rows[i];
            return row;
          });
        });
#pragma unroll 1
    for (int offset = RoundUp(count, kLine) + Lane() * kItems; offset < room; offset += kLine) {
      slab.template Write<kItems>(offset, [&](int /*i*/) { return pass.Filler(); });
    }
  }

  // From the total of each warp's slab, the fold of all that comes before it. A barrier.
  WARPMILL_DEVICE static State BeforeWarp(const TileTree& tree, u32 tile, State total) {
    __shared__ State warps[kWarps];
    if (Lane() == 0) warps[Warp()] = total;
    __syncthreads();
    if (Warp() == 0) {
      const WarpScan<Fold> scan(Lane() < kWarps ? warps[Lane()] : Fold::Identity());
      const LookBack<Fold> look_back(tree, tile);
      look_back.Publish(scan.Total());
      const State before_warp = Fold::Combine(look_back.Before(), scan.Exclusive());
      if (Lane() < kWarps) warps[Lane()] = before_warp;
    }
    __syncthreads();
    return warps[Warp()];
  }

  template <int kSize>
  WARPMILL_DEVICE static State FoldRows(const Pass& pass, State state,
                                        const Array<Row, kSize>& rows) {
#pragma unroll
    for (int i = 0; i < kSize; ++i) state = pass.Step(state, rows[Turn<kReverse>(i, kSize)]);
    return state;
  }

  // Each lane folds a stretch of its own. An odd number of vectors in it avoids bank conflicts.
  WARPMILL_DEVICE static State Total(const Pass& pass, const Rows& slab, int room) {
    constexpr int kItems = 16 / WidestOf(Row{});
    static_assert(kSlab % (kItems * kWarpSize) == 0);
    const int vectors = int(u32(room) / (kItems * kWarpSize));
    const int own = Turn<kReverse>(Lane(), kWarpSize) * vectors * kItems;
    State state = Fold::Identity();
#pragma unroll 3
    for (int i = 0; i < vectors; ++i) {
      const int offset = own + Turn<kReverse>(i, vectors) * kItems;
      state = FoldRows(pass, state, slab.template Read<kItems>(offset));
    }
    return WarpReduce<Fold>(state);
  }

  WARPMILL_DEVICE static void Emit(const Pass& pass, const Rows& slab, i64 first, int count,
                                   State carry) {
    constexpr int kLine = kWarpSize * Pass::kItems;
    const int lines = CeilDiv(count, kLine);
#pragma unroll 1
    for (int line = 0; line < lines; ++line) {
      const int offset =
          Turn<kReverse>(line, lines) * kLine + Turn<kReverse>(Lane(), kWarpSize) * Pass::kItems;
      const auto rows = slab.template Read<Pass::kItems>(offset);
      const WarpScan<Fold> lanes(FoldRows(pass, Fold::Identity(), rows));
      pass.Emit(first + offset, rows, count - offset, Fold::Combine(carry, lanes.Exclusive()));
      carry = Fold::Combine(carry, lanes.Total());
    }
  }
};

}  // namespace warpmill::kernels
