#pragma once

#include "kernels/device/look_back.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/scan.cuh"

namespace warpmill::kernels {

// What one warp has packed of one tile.
struct Parcel {
  i64 first;  // The index of its first row.
  int at;     // Where it lies in the slab.
  int count;
};

// Turns the rows into fewer ones, in one pass. Each warp packs what comes of its part of a tile
// into a slab of shared memory, and sends it out once it knows where it goes. That takes waiting
// for all earlier tiles. So if the parcels are small, they move to spare room at the top of the
// slabs, and the block first packs another tile, by when there is nothing left to wait for.
//
// The blocks' turns must suffice for all tiles. `Packer` has:
//
//   Fold                        what a parcel must know of all before it
//   kFillsSlab                  whether a parcel takes the whole slab, whatever its count
//   count                       how many rows have been packed
//   Pack(rows, first, offset, valid)
//                               as WarpLoad() visits, for the part that starts at `first`
//   Total(first)                of the part
//   Shelve(at)                  copies what is packed there, unless that is 0, and starts anew
//   Send(args, parcel, before)
//   Finish(args, total)         one thread, once for the launch
template <TilePolicy kPolicy, class Packer>
class PackingPass {
  using Fold = typename Packer::Fold;
  using State = typename Fold::State;
  static constexpr int kWarps = kPolicy.threads / kWarpSize;
  static constexpr int kShelf = kPolicy.WarpSize();
  static constexpr int kShelfRoom = kPolicy.PackedSize() - kShelf;
  static constexpr u32 kNoTile = ~0U;

  // A tile that has been packed, or is about to be.
  struct Packed {
    u32 tile;
    int count;
  };

 public:
  template <class SourceType>
  WARPMILL_DEVICE static void Run(const SourceType& source, const SelectArgs& args) {
    __shared__ u32 next;
    if (threadIdx.x == 0) next = TakeTile(args.parts.tree);
    Packer packer;
    Packed shelved{kNoTile};
    for (int turn = 1;; ++turn) {
      __syncthreads();
      const u32 tile = next < args.parts.tree.tiles ? next : kNoTile;
      if (tile != kNoTile) Pack(packer, source, args, FirstOf(args, tile), TotalsOf(turn));
      const bool is_large = __syncthreads_or(Packer::kFillsSlab || packer.count > kShelfRoom);
      const bool is_last = turn == args.turns || tile == kNoTile;
      const bool shelves = !is_large && !is_last;

      // A tile is taken only when its block is about to load it. Any earlier, and later tiles would
      // wait for whatever this block is waiting for: a dense select then takes half as long again.
      if (shelves && threadIdx.x == kPolicy.threads / 2) next = TakeTile(args.parts.tree);
      if (Warp() == 0 && tile != kNoTile) Publish(args, tile, TotalsOf(turn));
      Deliver(packer, args, turn, shelved, {shelves ? kNoTile : tile, packer.count});
      if (is_last) return;

      shelved = {shelves ? tile : kNoTile, packer.count};
      __syncwarp();
      packer.Shelve(shelves ? kShelf : 0);
      if (shelves) continue;
      __syncthreads();
      if (threadIdx.x == 0) next = TakeTile(args.parts.tree);
    }
  }

 private:
  // First the total of each warp's part of that turn's tile. Once published, what comes before each
  // within the tile, and then the tile's total. Once resolved, all that comes before each.
  WARPMILL_DEVICE static State* TotalsOf(int turn) {
    __shared__ State totals[2][kWarps + 1];
    return totals[turn & 1];
  }

  // Either may have no tile. The loops keep the code single. A barrier.
  WARPMILL_DEVICE static void Deliver(const Packer& packer, const SelectArgs& args, int turn,
                                      Packed shelved, Packed fresh) {
#pragma unroll 1
    for (int age = 1; age >= 0; --age) {
      const u32 tile = age == 1 ? shelved.tile : fresh.tile;
      if (tile != kNoTile && Warp() == age * (kWarps - 1))
        Resolve(args, tile, TotalsOf(turn - age));
    }
    __syncthreads();
#pragma unroll 1
    for (int age = 1; age >= 0; --age) {
      const auto [tile, count] = age == 1 ? shelved : fresh;
      if (tile == kNoTile) continue;
      packer.Send(args, {FirstOf(args, tile), age * kShelf, count}, TotalsOf(turn - age)[Warp()]);
    }
  }

  WARPMILL_DEVICE static i64 FirstOf(const SelectArgs& args, u32 tile) {
    return (i64{tile} * kWarps + Warp()) * args.parts.rows;
  }

  template <class SourceType>
  WARPMILL_DEVICE static void Pack(Packer& packer, const SourceType& source, const SelectArgs& args,
                                   i64 first, State* totals) {
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch, kPolicy.ahead != 0>(
        source, first, first + args.parts.RowsFrom(first),
        [&](int offset, const auto& rows, int valid) { packer.Pack(rows, first, offset, valid); });
    __syncwarp();
    if (Lane() == 0) totals[Warp()] = packer.Total(first);
  }

  WARPMILL_DEVICE static void Publish(const SelectArgs& args, u32 tile, State* totals) {
    const WarpScan<Fold> scan(Lane() < kWarps ? totals[Lane()] : Fold::Identity());
    LookBack<Fold>(args.parts.tree, tile).Publish(scan.Total());
    const State before = scan.Exclusive();
    if (Lane() <= kWarps) totals[Lane()] = before;
  }

  WARPMILL_DEVICE static void Resolve(const SelectArgs& args, u32 tile, State* totals) {
    const State before = LookBack<Fold>(args.parts.tree, tile).Before();
    if (Lane() <= kWarps) totals[Lane()] = Fold::Combine(before, totals[Lane()]);
    if (Lane() == kWarps && tile == args.parts.tree.tiles - 1) Packer::Finish(args, totals[kWarps]);
  }
};

}  // namespace warpmill::kernels
