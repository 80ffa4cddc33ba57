// What all levels of the sort share: drawing keys, and filling the lists of work.
#pragma once

#include "kernels/device/atomics.cuh"
#include "kernels/device/sort/arguments.h"
#include "kernels/warp/scan.cuh"

namespace warpmill::kernels {

// The n-th random index below `count`.
WARPMILL_DEVICE i64 RandomIndex(u64 seed, u64 n, i64 count) {
  return i64(__umul64hi(Scramble(seed + n), u64(count)));
}

// The tile of this rank in a range, which is empty past its end.
WARPMILL_DEVICE SortTile TileOf(SortRange range, i64 rank, int tile_size) {
  const i64 count = Clamp<i64>(range.count - rank * tile_size, 0, tile_size);
  return {range.begin + rank * tile_size, u32(count), u32(rank)};
}

// The block cuts a range into `slots` tiles.
WARPMILL_DEVICE void ListTiles(SortTile* tiles, i64 slots, SortRange range, int tile_size,
                               u32 first_digit, u32 digits, u32 median_digit = 0) {
  for (i64 rank = threadIdx.x; rank < slots; rank += blockDim.x) {
    const SortTile tile = TileOf(range, rank, tile_size);
    tiles[rank] = {tile.begin, tile.count, tile.rank, first_digit, digits, median_digit};
  }
}

// Each lane of a warp lists a range whose keys all have its code, unless that is empty.
WARPMILL_DEVICE void ListSettled(const SortArgs& args, SortRange range, u64 code) {
  const SortTables& tables = args.tables;
  const u64 chunks = ((range.count - 1) >> SettledRun::ChunkBits(args.length)) + 1;
  const WarpScan<folds::Sum<u64>> lanes(chunks != 0 ? u64{1} << 32 | chunks : 0);
  const u64 total = lanes.Total();
  const u64 start = Lane() == 0 && total != 0 ? AtomicAdd(&tables.tally->settled, total) : 0;
  const u64 before = Shuffle(start, 0) + lanes.Exclusive();
  if (chunks != 0) tables.settled[before >> 32] = {range, code, u32(before)};
}

// One thread lists a range that is in its place but not in order.
WARPMILL_DEVICE void ListUnsorted(const SortArgs& args, SortRange range) {
  if (range.count == 0) return;
  SortTally& tally = *args.tables.tally;
  if (range.count <= args.longest) {
    args.tables.finishes.Put(atomicAdd(&tally.finishes, 1), range);
    return;
  }
  SortSegment segment = SortSegment::Of(range, args.capacity);
  segment.first_digit = atomicAdd(&tally.digits, segment.Digits());
  segment.first_tile = atomicAdd(&tally.tiles, segment.Tiles(args.tile_size));
  args.tables.next_segments.Put(atomicAdd(&tally.segments, 1), segment);
}

}  // namespace warpmill::kernels
