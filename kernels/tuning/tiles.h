// Policies for the one-pass kernels.
#pragma once

#include "kernels/tuning/architecture.h"

namespace warpmill::kernels {

// The lines of a slab in a PackingPass, which has some to spare.
WARPMILL_INLINE constexpr int PackedLines(int lines) { return lines + CeilDiv(lines, 12); }

// A warp reads `lines` lines of a tile, `batch` at a time; a line is `items` rows for each lane.
struct TilePolicy {
  int threads;
  int blocks;  // How many should be resident on a multiprocessor.
  int items;
  int lines;
  int batch;
  int ahead = 0;  // 1 to load the next batch before working on this one.

  WARPMILL_INLINE constexpr int WarpSize() const { return kWarpSize * items * lines; }
  WARPMILL_INLINE constexpr int TileSize() const { return threads * items * lines; }
  WARPMILL_INLINE constexpr i64 Tiles(i64 length) const { return CeilDiv<i64>(length, TileSize()); }
  WARPMILL_INLINE constexpr int PackedSize() const {
    return kWarpSize * items * PackedLines(lines);
  }

  // The rows of a tile for each warp, in whole lines. A short array is spread over more blocks, but
  // a very short one is spared the talk between them.
  constexpr int PartFor(i64 length, int multiprocessors) const {
    const i64 all = Max<i64>(CeilDiv<i64>(length, threads * items), 1);
    i64 each = all <= 2 ? all : CeilDiv<i64>(all, multiprocessors);
    if (all > 2 && each > batch) each = RoundUp<i64>(CeilDiv<i64>(each, blocks), batch);
    return kWarpSize * items * int(Min<i64>(each, lines));
  }
};

// What it takes to make one row.
struct RowShape {
  int widest;      // The widest column or stored result, in bytes.
  int loaded;      // Bytes read from all columns.
  int parked = 0;  // Bytes that wait in shared memory.
  int nodes = 1;   // The size of the expression.
  int widest_parked = Max(parked, 1);
  int neighbours = 0;  // Loads of the elements beside a lane's own.
};

namespace tuning {

// Compile time grows faster than the code, so a large expression is unrolled less.
inline constexpr int kUnrolledNodes = 640;

// A larger expression needs 128 registers a thread. With fewer it spills, into a cache that the
// tiles have left little room for.
inline constexpr int kHeavyNodes = 40;

// Enough for accesses of 16 bytes.
constexpr int Items(RowShape row) {
  int items = 16 / row.widest;
  while (items > 1 && 2 * items * row.nodes > kUnrolledNodes) items /= 2;
  return items;
}

// The most lines that divide `lines` and keep a thread's loads within `bytes`.
constexpr int Batch(RowShape row, int lines, int bytes) {
  if (row.nodes > 2 * kHeavyNodes) return 1;
  const int items = Items(row);
  const int registers = Max(4, items * row.loaded);
  int batch = Max(1, Min(bytes / registers, kUnrolledNodes / (items * row.nodes) - 1));
  while (lines % batch != 0) --batch;
  return batch;
}

// The most threads, with this many lines, whose rows fit their share of the shared memory.
constexpr TilePolicy Parked(Architecture architecture, RowShape row, int lines, int load_bytes,
                            bool spare = false) {
  const bool heavy = row.nodes > kHeavyNodes;
  const int blocks = architecture.shared_bytes > 128 << 10 && !heavy ? 3 : 2;
  const int warp_bytes =
      kWarpSize * Items(row) * (spare ? PackedLines(lines) : lines) * Max(row.parked, 1);
  const int warps = Min(architecture.SharedBytesEach(blocks) / warp_bytes, heavy ? 8 : 16);
  return {warps * kWarpSize, blocks, Items(row), lines, Batch(row, lines, load_bytes)};
}

// For rows that are packed one by one, of which a thread has room for about `bytes`.
constexpr TilePolicy Packed(Architecture architecture, RowShape row, int bytes, int load_bytes,
                            bool spare) {
  const int parked = Max(row.parked, 1);
  // A line's rows are all in registers at once.
  while (row.widest < 16 && Items(row) * parked > (row.widest == 1 ? 32 : 40)) row.widest *= 2;
  const int lines = Min(CeilDiv(bytes, Items(row) * parked), 24);
  return Parked(architecture, row, lines > 4 ? RoundUp(lines, 2) : lines, load_bytes, spare);
}

// The lines that give a thread about `bytes`, as an odd number of the widest part's vectors.
constexpr int OddLines(RowShape row, int bytes) {
  const int per_vector = 16 / row.widest_parked;
  const int vectors = Max(1, bytes / (per_vector * row.parked));
  // Only a multiple of three can be read in batches and be odd too.
  return (vectors < 3 ? 1 : vectors / 6 * 6 + 3) * per_vector / Items(row);
}

// For rows that never wait in shared memory.
constexpr TilePolicy Streamed(int threads, int blocks, RowShape row, int load_bytes = 64) {
  constexpr int kLines = 4;
  return {threads, blocks, Items(row), kLines, Batch(row, kLines, load_bytes)};
}

}  // namespace tuning

constexpr TilePolicy MapPolicy(RowShape row) { return tuning::Streamed(256, 2, row); }

constexpr TilePolicy ReducePolicy(RowShape row) {
  return tuning::Streamed(row.nodes > tuning::kHeavyNodes ? 256 : 512, 2, row);
}

constexpr TilePolicy SegmentsPolicy(RowShape row) { return tuning::Streamed(128, 8, row); }

constexpr TilePolicy GroupsPolicy(RowShape row) { return tuning::Streamed(512, 1, row, 128); }

constexpr TilePolicy CountPolicy(RowShape row) { return tuning::Streamed(1024, 1, row); }

// How many bins a block of CountPolicy() can hold.
constexpr int CountedAtOnce(Architecture architecture) {
  return architecture.SharedBytesEach(1) / 4;
}

// On an H100, for 2^28 4-byte elements: 0.79 ms; with 240 bytes a thread, 4% more. So many threads
// have too few registers for a long expression or a segmented scan.
constexpr TilePolicy ScanPolicy(Architecture architecture, RowShape row) {
  if (row.nodes > 8 || row.parked > row.widest_parked) {
    return tuning::Parked(architecture, row, tuning::OddLines(row, 280), 96);
  }
  return tuning::Parked(architecture, row, tuning::OddLines(row, 144), 48);
}

// On an H100, keeping half of 2^28 4-byte elements: 0.61 ms.
constexpr TilePolicy SelectPolicy(Architecture architecture, RowShape row, bool partition = false) {
  TilePolicy policy = tuning::Packed(architecture, row, 192, 96, /*spare=*/!partition);
  // Neighbours cost registers for each line, so there are fewer and longer lines. For the long runs
  // of 2^28 4-byte keys: 0.52 ms, against 0.71.
  if (row.neighbours > 1 && policy.items == 4 && policy.lines % 4 == 0 && policy.batch > 2) {
    row.widest = 2;
    policy = tuning::Parked(architecture, row, policy.lines / 2, 96, /*spare=*/!partition);
    policy.batch = 2;
  }
  return policy;
}

// A line costs a scan across the warp, so a lane takes twice the rows, and has more registers. On
// an H100, for runs of 16 4-byte keys and floats: 0.95 ms; with a select's policy, 1.09.
constexpr TilePolicy RunsPolicy(Architecture architecture, RowShape row) {
  int items = 32 / Max(row.widest, 2);
  while (items > 1 && (items * row.parked > 80 || 2 * items * row.nodes > tuning::kUnrolledNodes))
    items /= 2;
  const int line_bytes = kWarpSize * items * row.parked;
  const int lines = Clamp(8192 / line_bytes, 1, 8);
  const int warps = Min(architecture.SharedBytesEach(2) / (PackedLines(lines) * line_bytes),
                        row.nodes > tuning::kHeavyNodes ? 8 : 12);
  return {warps * kWarpSize, 2, items, lines, 1, /*ahead=*/items * row.loaded <= 64};
}

}  // namespace warpmill::kernels
