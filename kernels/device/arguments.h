// The arguments of the one-pass kernels, shared by the host and the device.
#pragma once

#include "kernels/core/folds.h"
#include "kernels/core/offsets.h"

namespace warpmill::kernels {

// What a generated expression reads besides its index. Each list has at least one word.
template <int kArrays, int kConstants, int kSignals>
struct FormulaArgs {
  const void* arrays[Max(kArrays, 1)];
  u64 constants[Max(kConstants, 1)];
  i64* signals[Max(kSignals, 1)];

  template <class T>
  WARPMILL_INLINE const T* Column(int slot) const {
    return static_cast<const T*>(arrays[slot]);
  }
  template <class T>
  WARPMILL_INLINE T Word(int slot) const {
    return BitCast<T>(BitsOf<T>(constants[slot]));
  }
  template <class T>
  WARPMILL_INLINE T Gather(int slot, i64 index, i64 bound) const {
    return u64(index) < u64(bound) ? Column<T>(slot)[index] : T{};
  }
  template <bool kRight, class T>
  WARPMILL_INLINE i64 Search(int slot, T value, i64 count) const {
    return functions::Search<kRight>(Column<T>(slot), count, value);
  }
  template <class T>
  WARPMILL_INLINE T Check(int slot, T value, bool condition) const {
    if (!condition) *signals[slot] = 1;
    return value;
  }
};

struct OutputList {
  static constexpr int kMaxOutputs = 18;
  void* arrays[kMaxOutputs];

  template <class T>
  WARPMILL_INLINE T* As(int slot) const {
    return static_cast<T*>(arrays[slot]);
  }

  // Stores a fold's result in the output at `slot`, or in that and the next.
  template <Element T>
  WARPMILL_INLINE void Store(int slot, i64 index, T result) const {
    As<T>(slot)[index] = result;
  }
  template <class T>
  WARPMILL_INLINE void Store(int slot, i64 index, folds::Found<T> result) const {
    Store(slot, index, result.index);
    Store(slot + 1, index, result.element);
  }

  // The first slot of part k, where the first parts are the results of these folds.
  template <int k, class... Folds>
  WARPMILL_INLINE static constexpr int SlotOf() {
    int slot = k;
    StaticFor<Min<int>(k, sizeof...(Folds))>(
        [&]<int j>(Constant<j>) { slot += folds::kFinds<Nth<j, Folds...>>; });
    return slot;
  }

  // Stores the results of folds side by side.
  template <class... Folds, class State>
  WARPMILL_INLINE void StoreEach(i64 index, const State& state) const {
    StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
      Store(SlotOf<k, Folds...>(), index, Nth<k, Folds...>::Finish(Get<k>(state)));
    });
  }
};

// What the tiles of one pass tell each other. See LookBack.
struct TileTree {
  static constexpr int kLevels = 5;
  static constexpr int kLevelBits = 5;
  static constexpr i64 kMaxTiles = i64{1} << (kLevels * kLevelBits);

  // The first word counts the tiles that have been taken; the nodes start a cache line later.
  static constexpr int kFirstNode = 16;

  u64* words = nullptr;  // Zeros.
  u32 tiles = 0;
  u32 first_family[kLevels + 1] = {};  // Of 32 siblings, on each level.

  // With no memory yet.
  WARPMILL_INLINE static constexpr TileTree For(i64 tiles) {
    TileTree tree{.tiles = u32(tiles)};
    for (int level = 0; level < kLevels; ++level) {
      tree.first_family[level + 1] =
          tree.first_family[level] + u32(tiles >> ((level + 1) * kLevelBits)) + 1;
    }
    return tree;
  }
  WARPMILL_INLINE constexpr i64 Bytes(int state_bytes) const {
    const i64 nodes = i64{first_family[kLevels]} * kWarpSize;
    return (kFirstNode + nodes * CeilDiv(state_bytes, 4)) * i64{sizeof(u64)};
  }
};

// How the rows of a pass with a TileTree are shared out.
struct Parts {
  i64 length;
  int rows;  // Of a tile, for each warp: whole lines, up to TilePolicy::WarpSize().
  TileTree tree;

  // Of the part that starts at `first`.
  WARPMILL_INLINE int RowsFrom(i64 first) const { return int(Clamp<i64>(length - first, 0, rows)); }
};

struct MapArgs {
  i64 length;
  OutputList outputs;
};

struct ReduceArgs {
  i64 length;
  OutputList outputs;
  void* partials;  // A state for each block.
  u32* ticket;     // Zero before and after.
};

struct SegmentArgs {
  Offsets offsets;
  int chunk_bits;
  int longest_uncut;  // Of a segment.
  i64 chunks;
  i64 checked_each;  // How many offsets a chunk checks.
  double density;    // The segments' share of all rows and segments.
  OutputList outputs;
  void* pieces;   // Two states for each chunk.
  u32* arrivals;  // A zero for each chunk.
};

struct ScanArgs {
  Parts parts;
  void* output;
  const void* initial;  // May be null.
};

struct ScatterArgs {
  i64 length;
  void* output;  // Zeros.
  i64 size;
  u32 window;  // For DeviceCount().
};

// What a reduction by keys has learnt of them. It starts as zeros.
struct KeySet {
  static constexpr int kMaxKeys = 2048;
  static constexpr int kSlotBits = 13;
  static constexpr int kSlots = 1 << kSlotBits;

  u32 count;  // Past the limit, the set is of no use.
  // A hash table, in which zero means free. The last slot tells whether the key 0 is there.
  u64 slots[kSlots + 1];
  u64 keys[kMaxKeys];  // In the order of their discovery.
};

struct GroupArgs {
  static constexpr int kSlotBits = 12;  // Of a block's own table of the keys.

  i64 length;
  i64 step;  // From one tile to the next, in tiles; more than 1 for a sample.
  u64 seed;
  KeySet* set;
  u32 limit;     // Of the set's count.
  u32 groups;    // The first so many of its keys are folded; any other is only added to it.
  u32 replicas;  // Of each group's state, in each warp: a power of two, up to 32.
  u32 blocks;
  void* partials;  // A state for each block and group.
  OutputList outputs;
  i64* count;
  u32* ticket;
  u32* report;  // Host memory, for the set's count.

  // Dynamic shared memory.
  WARPMILL_INLINE static constexpr i64 Bytes(i64 groups, i64 copies, int state_bytes) {
    return (2 << kSlotBits) + groups * (8 + copies * state_bytes);
  }
};

struct SelectArgs {
  Parts parts;
  OutputList outputs;
  i64* count;
  int turns;  // The most tiles that a block takes.
};

}  // namespace warpmill::kernels
