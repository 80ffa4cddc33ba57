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
//   Shelve(at)                  moves what has been packed there, unless that is 0, and starts
//   another part Send(args, parcel, before) Finish(args, total)         one thread, once for the
//   launch
template <TilePolicy kPolicy, class Packer>
class PackingPass {
  using Fold = typename Packer::Fold;
  using State = typename Fold::State;
  static constexpr int kWarps = kPolicy.threads / kWarpSize;
  static constexpr int kBatch = kWarpSize * kPolicy.items * kPolicy.batch;
  static constexpr int kSpare = kPolicy.PackedSize() - kPolicy.WarpSize();
  static constexpr u32 kNoTile = ~0U;

  struct Storage {
    // For the tile that is being packed and the one that waits. First each part's total; then what
    // comes before each in the tile, followed by the tile's total; then what comes before it in
    // all.
    State parts[2][kWarps + 1];
    u32 tile;
  };

 public:
  template <class SourceType>
  WARPMILL_DEVICE static void Run(const SourceType& source, const SelectArgs& args) {
    __shared__ Storage storage;
    if (threadIdx.x == 0) {
      OpenTickets(args.tree);
      storage.tile = TakeTile(args.tree);
    }
    Packer packer;
    u32 waiting = kNoTile;
    int waiting_count = 0;
    for (int turns = args.turns, side = 0;; side ^= 1) {
      __syncthreads();
      const u32 tile = storage.tile < args.tree.tiles ? storage.tile : kNoTile;
      if (tile != kNoTile) Pack(packer, source, args, FirstOf(args, tile), storage.parts[side]);
      const bool is_last = --turns == 0 || tile == kNoTile;
      const bool shelves =
          !__syncthreads_or(Packer::kFillsSlab || packer.count > kSpare) && !is_last;

      // A tile is taken only when its block is about to load it. Any earlier, and later tiles would
      // wait for whatever this block is waiting for.
      if (shelves && threadIdx.x == kPolicy.threads / 2) storage.tile = TakeTile(args.tree);
      if (Warp() == 0 && tile != kNoTile) Publish(args, tile, storage.parts[side]);
      const auto for_each_due = [&](auto visit) {
#pragma unroll 1
        for (int age = 1; age >= (shelves ? 1 : 0); --age) {
          const u32 due = age == 1 ? waiting : tile;
          if (due != kNoTile) visit(age == 1, due, storage.parts[side ^ age]);
        }
      };
      for_each_due([&](bool waited, u32 due, State* parts) {
        if (Warp() == (waited ? kWarps - 1 : 0)) Resolve(args, due, parts);
      });
      __syncthreads();
      for_each_due([&](bool waited, u32 due, const State* parts) {
        const i64 first = FirstOf(args, due);
        packer.Send(args,
                    waited ? Parcel{first, kPolicy.WarpSize(), waiting_count}
                           : Parcel{first, 0, packer.count},
                    parts[Warp()]);
      });
      if (is_last) return;

      waiting = shelves ? tile : kNoTile;
      waiting_count = packer.count;
      __syncwarp();
      packer.Shelve(shelves ? kPolicy.WarpSize() : 0);
      if (shelves) continue;
      __syncthreads();
      if (threadIdx.x == 0) storage.tile = TakeTile(args.tree);
    }
  }

 private:
  WARPMILL_DEVICE static i64 FirstOf(const SelectArgs& args, u32 tile) {
    return (i64{tile} * kWarps + Warp()) * args.part;
  }

  template <class SourceType>
  WARPMILL_DEVICE static void Pack(Packer& packer, const SourceType& source, const SelectArgs& args,
                                   i64 first, State* parts) {
    const int count = args.RowsFrom(first);
#pragma unroll 1
    for (int start = 0; start < count; start += kBatch) {
      WarpLoad<kPolicy.items, kPolicy.batch, kPolicy.batch>(
          source, first + start, args.length, [&](int offset, const auto& rows, int valid) {
            packer.Pack(rows, first, start + offset, valid);
          });
    }
    __syncwarp();
    if (Lane() == 0) parts[Warp()] = packer.Total(first);
  }

  WARPMILL_DEVICE static void Publish(const SelectArgs& args, u32 tile, State* parts) {
    const WarpScan<Fold> scan(Lane() < kWarps ? parts[Lane()] : Fold::Identity());
    LookBack<Fold>(args.tree, tile).Publish(scan.Total());
    const State before = scan.Exclusive();
    if (Lane() <= kWarps) parts[Lane()] = before;
  }

  WARPMILL_DEVICE static void Resolve(const SelectArgs& args, u32 tile, State* parts) {
    const State before = LookBack<Fold>(args.tree, tile).Before();
    if (Lane() <= kWarps) parts[Lane()] = Fold::Combine(before, parts[Lane()]);
    if (Lane() == kWarps && tile == args.tree.tiles - 1) Packer::Finish(args, parts[kWarps]);
  }
};

}  // namespace warpmill::kernels
