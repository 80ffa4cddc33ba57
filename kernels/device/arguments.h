// The arguments of the one-pass kernels, shared by the host and the device.
#pragma once

#include "kernels/core/folds.h"

namespace warpmill::kernels {

// What a generated expression reads besides its index.
struct FormulaArgs {
  static constexpr int kMaxArrays = 32;
  static constexpr int kMaxConstants = 128;
  static constexpr int kMaxSignals = 32;

  const void* arrays[kMaxArrays];
  u64 constants[kMaxConstants];
  i64* signals[kMaxSignals];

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

// The memory of a TilePrefix: zeros, unless there is just one tile.
struct TileTree {
  static constexpr int kLevels = 5;
  static constexpr int kLevelBits = 5;
  static constexpr i64 kMaxTiles = i64{1} << (kLevels * kLevelBits);

  u64* words;

  // The first word counts the tiles that have started; the nodes start a cache line later.
  static constexpr int kFirstNode = 16;
  WARPMILL_INLINE static constexpr i64 Nodes(i64 tiles, int level) {
    return (tiles >> (level * kLevelBits)) + 1;
  }
  WARPMILL_INLINE static constexpr i64 Bytes(i64 tiles, int state_bytes) {
    i64 nodes = 0;
    for (int level = 0; level < kLevels; ++level) nodes += Nodes(tiles, level);
    return (kFirstNode + nodes * CeilDiv(state_bytes, 4)) * i64{sizeof(u64)};
  }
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
  static constexpr int kChunk = 4096;

  i64 length;
  const i64* offsets;
  i64 segments;
  OutputList outputs;
  void* pieces;  // Two states and an index for each chunk.

  WARPMILL_INLINE constexpr i64 Chunks() const { return CeilDiv<i64>(length + segments, kChunk); }
};

struct ScanArgs {
  i64 length;
  void* output;
  const void* initial;  // May be null.
  TileTree tree;
};

struct ScatterArgs {
  i64 length;
  void* output;  // Zeros.
  i64 size;
  u32 window;  // For DeviceCount().
};

struct SelectArgs {
  i64 length;
  OutputList outputs;
  i64* count;
  TileTree tree;
};

}  // namespace warpmill::kernels
