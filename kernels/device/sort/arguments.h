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
// Keys alone that lie within a short range of codes are only counted, and then written anew. Those
// of one or two bytes always do. Of wider ones a few may stray, and make a bucket at either end.
//
// Keys of four bytes that would crowd the buckets get a radix sort instead, from the lowest byte
// up.
//
// An array that fits the second-level cache takes its time in launches and waits, and not in
// traffic. It is finished in runs, which are merged: that costs the same whatever the keys are.
#pragma once

#include "kernels/core/key_order.h"
#include "kernels/core/offsets.h"
#include "kernels/device/arguments.h"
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
  WARPMILL_INLINE static constexpr SortSegment Of(SortRange range, int capacity) {
    return {range, u32(Min<i64>(kMaxParts, CeilDiv<i64>(8 * range.count, 5 * capacity)))};
  }
  WARPMILL_INLINE constexpr u32 Tiles(int tile_size) const {
    return u32(CeilDiv<i64>(range.count, tile_size));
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
  // Those of a short array are spread over more warps.
  WARPMILL_INLINE static constexpr int ChunkBits(i64 length) { return length < 1 << 24 ? 8 : 11; }

  SortRange range;
  u64 code;
  u64 first_chunk;
};

// The codes that are counted.
struct SortCodes {
  static constexpr int kThreads = 256;         // Of SortPlaceCodes().
  static constexpr int kLongestWritten = 512;  // Its warps write a run of up to so many themselves.

  u64 lowest;
  u32 count;
};

// What the host needs to know of the sample. The route arrives last.
struct SortVerdict {
  SortCodes codes;
  u32 route;
};

// What placing a level's buckets found.
struct SortTally {
  u64 settled;   // Runs in the high half and chunks in the low, so that one addition claims both.
  u32 finishes;  // Ranges that fit a block.
  u32 small_finishes;  // Of a caller's segments, those that fit a far smaller block.
  u32 segments;        // The next level's, with their tiles and digits.
  u32 tiles;
  u32 digits;
  SortRoute route;
  bool wrong_offsets;
  u64 strays[2];  // Keys below the counted codes, and above them.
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
  // Among up to this many segments, each that is not tiny gets a whole block.
  static constexpr int kFew = 1024;
};

// The tiles of SortMerge().
struct SortMerges {
  static constexpr int kThreads = 256;
  static constexpr int kItems = 6;
  static constexpr int kTile = kThreads * kItems;  // Divides the length of a pair of runs.
};

// Only the overlapping segments of wrong offsets can be too many for its room.
template <class T>
struct SortList {
  T* items;
  i64 room;

  WARPMILL_INLINE const T& operator[](u32 place) const { return items[place]; }
  WARPMILL_INLINE void Put(u32 place, const T& item) const {
    if (place < room) items[place] = item;
  }
};

struct SortTables {
  // Every tile of the coarse split updates every coarse cursor, so each has a cache line. The
  // radix passes have a word of it each.
  static constexpr int kCoarseStride = 16;

  // Zero when a level starts. Only the first has a curve and a tree.
  SortTally* tally;
  SortCurve* curve;
  u64* counts;    // For each bucket, digit or code.
  TileTree tree;  // For placing codes.

  u64* cursors;  // Likewise: where its next key goes.
  u64* coarse_cursors;
  SortTile* tiles;
  void* splitters;  // A segment's tree starts at half its first digit.
  SortList<SortSegment> segments;
  SortList<SortSegment> next_segments;
  SortList<SortRange> finishes;
  SortList<SortRange> small_finishes;
  SettledRun* settled;

  // For stable splits: a count of started tiles, then a word for each tile and digit. They start as
  // zeros, and serve for kMaxStamp splits.
  static constexpr u32 kMaxStamp = (1 << 14) - 1;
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

  // Of a stable split: its number, from 1, and the tiles of those before it.
  u32 stamp;
  u32 earlier_tiles;

  // The first level. A bucket's low `fine_bits` are its digit in the second split.
  u32 buckets;
  u32 fine_bits;
  u32 window;         // How many buckets a block counts.
  bool coarse;        // Whether this is the first of two splits, or a radix pass.
  int radix_percent;  // As in SortPolicy.
  int radix_pass;     // The byte of the keys that it goes by.

  // Counting. Past `most_codes_on_chip` it uses atomics in global memory.
  SortCodes codes;
  u32 most_codes;
  u32 most_codes_on_chip;

  // The caller's segments, which take the place of the buckets.
  Offsets offsets;
  int segments_each;   // For a warp, up to 32.
  int small_capacity;  // As `capacity`.
  bool* listed;        // If not null: host memory, to be set if any segment is not tiny.

  u32* ticket;           // See IsLastBlock().
  SortTally* report;     // Host memory, for a copy of the tally.
  SortVerdict* verdict;  // Likewise.
};

inline constexpr int kSortPlaceThreads = 1024;
inline constexpr int kSortSampleThreads = 512;
inline constexpr int kSortSegmentThreads = 256;
inline constexpr int kSortSettleThreads = 256;

}  // namespace warpmill::kernels
