// Policies for the one-pass kernels.
#pragma once

#include "kernels/tuning/architecture.h"

namespace warpmill::kernels {

// A warp reads `lines` lines of a tile, `batch` at a time; a line is `items` rows for each lane.
struct TilePolicy {
  int threads;
  int blocks;  // How many should be resident on a multiprocessor.
  int items;
  int lines;
  int batch;

  WARPMILL_INLINE constexpr int WarpSize() const { return kWarpSize * items * lines; }
  WARPMILL_INLINE constexpr int TileSize() const { return threads * items * lines; }
};

// What it takes to make one row.
struct RowShape {
  int widest;      // The widest column or stored result, in bytes.
  int loaded;      // Bytes read from all columns.
  int parked = 0;  // Bytes that wait in shared memory.
  int nodes = 1;   // The size of the expression.
};

namespace tuning {

// Compile time grows faster than the code, so a large expression is unrolled less.
inline constexpr int kUnrolledNodes = 640;

// Enough for accesses of 16 bytes.
constexpr int Items(RowShape row) {
  int items = 16 / row.widest;
  while (items > 1 && 2 * items * row.nodes > kUnrolledNodes) items /= 2;
  return items;
}

// The most lines that divide `lines` and keep a thread's loads within `bytes`.
constexpr int Batch(RowShape row, int lines, int bytes) {
  const int items = Items(row);
  const int registers = Max(4, items * row.loaded);
  int batch = Max(1, Min(bytes / registers, kUnrolledNodes / (items * row.nodes) - 1));
  while (lines % batch != 0) --batch;
  return batch;
}

// A tile that fills its share of the shared memory, with `vectors` times 16 bytes for each thread.
constexpr TilePolicy Parked(Architecture architecture, RowShape row, int vectors, int load_bytes) {
  const int blocks = architecture.shared_bytes > 128 << 10 ? 3 : 2;
  const int items = Items(row);
  const int lines = Max(1, vectors * 16 / (items * Max(row.parked, 1)));
  const int warp_bytes = kWarpSize * items * lines * Max(row.parked, 1);
  const int warps = Min(architecture.SharedBytesEach(blocks) / warp_bytes, 16);
  return {warps * kWarpSize, blocks, items, lines, Batch(row, lines, load_bytes)};
}

}  // namespace tuning

constexpr TilePolicy MapPolicy(Architecture /*unused*/, RowShape row) {
  return {256, 2, tuning::Items(row), 4, tuning::Batch(row, 4, 64)};
}

constexpr TilePolicy ReducePolicy(Architecture /*unused*/, RowShape row) {
  return {512, 2, tuning::Items(row), 4, tuning::Batch(row, 4, 64)};
}

constexpr TilePolicy ScanPolicy(Architecture architecture, RowShape row) {
  return tuning::Parked(architecture, row, 15, 80);
}

constexpr TilePolicy SelectPolicy(Architecture architecture, RowShape row) {
  return tuning::Parked(architecture, row, 12, 96);
}

}  // namespace warpmill::kernels
