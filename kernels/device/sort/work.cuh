// Fills the sort's lists of work.
#pragma once

#include "kernels/device/atomics.cuh"
#include "kernels/device/sort/arguments.h"

namespace warpmill::kernels {

// The block cuts a range into `slots` tiles; those past its end are empty.
WARPMILL_DEVICE void ListTiles(SortTile* tiles, i64 slots, SortRange range, int tile_size,
                               u32 first_digit, u32 digits) {
  for (i64 rank = threadIdx.x; rank < slots; rank += blockDim.x) {
    const i64 count = Clamp<i64>(range.count - rank * tile_size, 0, tile_size);
    tiles[rank] = {range.begin + rank * tile_size, u32(count), u32(rank), first_digit, digits};
  }
}

// One thread lists a range whose keys all have this code.
WARPMILL_DEVICE void ListSettled(const SortTables& tables, SortRange range, u64 code) {
  if (range.count == 0) return;
  const u64 chunks = CeilDiv<i64>(range.count, SettledRun::kChunk);
  const u64 before = AtomicAdd(&tables.tally->settled, u64{1} << 32 | chunks);
  tables.settled[before >> 32] = {range, code, u32(before)};
}

// One thread lists a range that is in its place but not in order.
WARPMILL_DEVICE void ListUnsorted(const SortArgs& args, SortRange range) {
  if (range.count == 0) return;
  SortTally& tally = *args.tables.tally;
  if (range.count <= args.capacity) {
    args.tables.finishes[atomicAdd(&tally.finishes, 1)] = range;
    return;
  }
  SortSegment segment{range, SortSegment::PartsFor(range.count, args.capacity)};
  segment.first_digit = atomicAdd(&tally.digits, segment.Digits());
  segment.first_tile = atomicAdd(&tally.tiles, u32(CeilDiv<i64>(range.count, args.tile_size)));
  args.tables.next_segments[atomicAdd(&tally.segments, 1)] = segment;
}

}  // namespace warpmill::kernels
