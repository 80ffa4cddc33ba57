// The sort's arguments and tables, shared by the host and the device.
//
// A sort counts, splits and finishes on chip, in levels. The first level maps the keys onto up to
// 65,536 buckets with a curve fitted to a sample, counts them in one pass, and moves the keys there
// in two splits of up to 256 digits. That makes seven reads and writes of a key at any width.
//
// A bucket that comes out too large for one block becomes a segment of the next level, which splits
// it at keys drawn from it at random. Keys equal to such a splitter are settled, so every level
// makes progress, and no input can make the depth more than logarithmic except by chance. If
// the sample holds few distinct keys, that is all there is to do, and the first level is skipped.
//
// An array that fits the second-level cache takes its time in launches and waits, and not in
// traffic. It is finished in runs, which are merged: that costs the same whatever the keys are.
#pragma once

#include "kernels/core/key_order.h"
#include "kernels/tuning/sort.h"

namespace warpmill::kernels {

template <SortShape kShape>
struct SortTypes {
  using Key = UnsignedOfWidth<kShape.key_bytes>;
  using Order = KeyOrder<Key, kShape.float_keys>;
  using Value = UnsignedOfWidth<Max(kShape.payload_bytes, 1)>;
  using FinalValue = Conditional<kShape.indices, u64, Value>;

  WARPMILL_INLINE static Key Code(const Order& order, Key key) {
    return kShape.stable() ? order.EncodeTied(key) : order.Encode(key);
  }
};

// Where the keys and their payload are. Indices that have not moved yet have no array.
struct SortSide {
  void* keys;
  void* values;
};

struct SortRange {
  i64 begin;
  i64 count;
};

// A range to split at splitters, and its places in the tables of digits and of tiles.
struct SortSegment {
  static constexpr int kMaxParts = 128;

  SortRange range;
  u32 parts;
  u32 first_digit;
  u32 first_tile;

  // Aims well below the capacity, as parts cut by a sample vary in size.
  WARPMILL_INLINE static constexpr u32 PartsFor(i64 count, int capacity) {
    return u32(Min<i64>(kMaxParts, CeilDiv<i64>(8 * count, 5 * capacity)));
  }
  // A full tree's worth of parts, each followed by the keys equal to the next splitter.
  WARPMILL_INLINE constexpr u32 Digits() const {
    u32 digits = 4;
    while (digits < 2 * parts) digits *= 2;
    return digits;
  }
};

// One block's share of a split.
struct SortTile {
  i64 begin;
  u32 count;  // May be 0.
  u32 rank;   // Among the tiles of its range, which are consecutive.
  u32 first_digit;
  u32 digits;
  u32 median_digit;  // Among splitters, that of the keys equal to the middle one.
};

// A range whose keys all tie. Its chunks are handed out to warps.
struct SettledRun {
  static constexpr int kChunk = 2048;

  SortRange range;
  u64 code;
  u64 first_chunk;
};

// What placing a level's buckets found.
struct SortTally {
  u64 settled;   // Runs in the high half and chunks in the low, so that one addition claims both.
  u32 finishes;  // Ranges that fit a block.
  u32 small_finishes;  // Of a caller's segments, those that fit a far smaller block.
  u32 segments;        // The next level's, with their tiles and digits.
  u32 tiles;
  u32 digits;
  bool skipped;  // The first level moves nothing, and makes one segment of all the keys.
};

// Spreads keys evenly over 32-bit positions. A key's distance from the pivot, rounded to a float,
// picks one of the cells, which are therefore log-spaced; within a cell, the curve is straight.
struct SortCurve {
  static constexpr int kCellBits = 13;
  static constexpr int kCells = 1 << kCellBits;
  static constexpr int kThreads = 1024;
  static constexpr int kSamplesPerBlock = 8 * kThreads;

  u64 pivot;     // For integers, as a code.
  double scale;  // For floats, whose distance is key * scale + shift.
  double shift;
  u32 cells[kCells];  // 16 bits of start and 16 of width.
};

// A caller's segments that a part of a warp can sort.
struct TinySegments {
  static constexpr int kItems = 8;  // For each lane.
  static constexpr int kLongest = kItems * kWarpSize;
};

// The tiles of SortMerge().
struct SortMerges {
  static constexpr int kThreads = 256;
  static constexpr int kItems = 6;
  static constexpr int kTile = kThreads * kItems;  // Divides the length of a pair of runs.
};

struct SortTables {
  // Every tile of the coarse split updates every coarse cursor, so each has a cache line.
  static constexpr int kCoarseStride = 16;

  // Zero when a level starts.
  SortTally* tally;
  SortCurve* curve;
  u64* counts;  // For each bucket or digit.

  u64* cursors;  // Likewise: where its next key goes.
  u64* coarse_cursors;
  SortTile* tiles;
  void* splitters;  // A segment's tree starts at half its first digit.
  SortSegment* segments;
  SortSegment* next_segments;
  SortRange* finishes;
  SortRange* small_finishes;
  SettledRun* settled;

  // Zero when a stable split starts: a count of started tiles, then a word for each tile and digit.
  static constexpr int kFirstStatus = 16;
  u64* statuses;
};

struct SortArgs {
  OrderSpec order;
  i64 length;
  u64 seed;
  SortSide from;
  SortSide to;
  bool wants_keys;  // If not, and there is a payload, the output's keys may be left as anything.
  SortTables tables;
  int capacity;   // SortPolicy::Capacity().
  int longest;    // The longest range that this level finishes.
  int tile_size;  // SortPolicy::TileSize().

  int run;  // The length of the runs that are finished, or merged.

  // The first level. A bucket's low `fine_bits` are its digit in the second split.
  u32 buckets;
  u32 fine_bits;
  u32 window;   // How many buckets a block counts.
  bool coarse;  // Whether this is the first of two splits.

  // The caller's segments, which take the place of the buckets.
  const i64* offsets;
  i64 segments;
  int segments_each;   // For a warp, up to 32.
  int small_capacity;  // As `capacity`.

  u32* ticket;        // See IsLastBlock().
  SortTally* report;  // Host memory, for a copy of the tally.
};

inline constexpr int kSortPlaceThreads = 1024;
inline constexpr int kSortSegmentThreads = 256;
inline constexpr int kSortSettleThreads = 256;

}  // namespace warpmill::kernels
