#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/block/load.cuh"
#include "kernels/block/rank.cuh"
#include "kernels/device/sort/claims.cuh"
#include "kernels/device/sort/payload.cuh"

namespace warpmill::kernels {

// Moves a tile's keys to their digits' ranges. They pass through shared memory in the order of
// their digits, so that neighbouring threads write neighbouring keys. `Digits` is BucketDigits,
// SplitterDigits or RadixDigits.
template <SortShape kShape, SortPolicy kPolicy, class Digits>
class SplitKernel {
  using Key = typename SortTypes<kShape>::Key;
  using Value = typename SortTypes<kShape>::Value;
  using FinalValue = typename SortTypes<kShape>::FinalValue;
  static constexpr bool kHasPayload = kShape.stable();
  static constexpr bool kStable = kHasPayload || Digits::kRadix;
  static constexpr int kItems = kPolicy.split_items;
  static constexpr int kTile = kPolicy.TileSize();
  using Layout = WarpStriped<kItems>;
  using Rank = BlockRank<kPolicy.threads, kStable>;
  using Claim = Conditional<kStable, OrderedClaim, UnorderedClaim>;

  struct Storage {
    union {
      Key keys[kTile];
      Value values[kTile];
    };
    u8 digits[kTile];
    i64 shifts[kDigits];  // From a staged item's place to its place in the output.
    typename Rank::Storage rank;
  };
  static_assert(sizeof(Storage) <= kPolicy.SplitBytes(kShape, Digits::kRadix));

 public:
  WARPMILL_DEVICE static void Run(const SortArgs& args) {
    const u32 index = Claim::TakeTile(args);
    const SortTile tile = TileAt(args, index);
    if (const u32 later = index + kPolicy.ahead; threadIdx.x == 0 && later < gridDim.x) {
      const SortTile wanted = TileAt(args, later);
      PrefetchRange<kShape>(args.from, {wanted.begin, wanted.count});
    }
    if (tile.count == kTile) Split<true>(args, tile, index);
    else if (tile.count > 0) Split<false>(args, tile, index);
  }

 private:
  WARPMILL_DEVICE static SortTile TileAt(const SortArgs& args, u32 index) {
    if (!args.coarse) return args.tables.tiles[index];
    SortTile tile = TileOf({0, args.length}, index, kTile);
    tile.digits = ((args.buckets - 1) >> args.fine_bits) + 1;
    return tile;
  }

  template <bool kFull>
  WARPMILL_DEVICE static void Split(const SortArgs& args, const SortTile& tile, u32 index) {
    Storage& storage = *DynamicShared<Storage>();
    __builtin_assume(threadIdx.x < kPolicy.threads);

    const int count = kFull ? kTile : int(tile.count);
    const Key* from = static_cast<const Key*>(args.from.keys) + tile.begin;
    const auto keys = BlockLoad<Layout, Reuse::kNo>(from, count);
    const Digits digits_of(args, tile);
    Rank rank(storage.rank);

    const auto moves = [&](int j, u32 digit) {
      return (kFull || j * Layout::kStride < count - Layout::First()) && Digits::Moves(digit);
    };
    Array<Vector<u8, 4>, kItems / 4> digits;
#pragma unroll
    for (int j = 0; j < kItems; j += 4) {
      const Array<u32, 4> four = digits_of({keys[j], keys[j + 1], keys[j + 2], keys[j + 3]});
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (moves(j + i, four[i])) rank.Count(four[i]);
      }
      digits[j / 4] = Vector<u8, 4>::Of([&](int i) { return u8(four[i]); });
      KeepPacked(digits[j / 4]);
    }

    Claim claim(args, tile, index);
    const bool owns_digit = threadIdx.x < tile.digits;
    const auto run = rank.Scan([&](u32 size) {
      if (owns_digit) claim.Announce(size);
    });

    Array<Vector<u16, 4>, kItems / 4> places;
#pragma unroll
    for (int j = 0; j < kItems; j += 4) {
      const Vector<u8, 4> four = digits[j / 4];
      Array<u32, 4> taken;
#pragma unroll
      for (int i = 0; i < 4; ++i) taken[i] = rank.Take(four[i], moves(j + i, four[i]));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (!moves(j + i, four[i])) continue;
        storage.keys[taken[i]] = keys[j + i];
        storage.digits[taken[i]] = four[i];
      }
      places[j / 4] = Vector<u16, 4>::Of([&](int i) { return u16(taken[i]); });
      if constexpr (kHasPayload) KeepPacked(places[j / 4]);
    }
    // The payload is on its way while the keys leave.
    Array<Value, kItems> values;
    if constexpr (kHasPayload) values = LoadPayload<kShape, Layout>(args.from, tile.begin, count);
    if (owns_digit) storage.shifts[threadIdx.x] = i64(claim.Begin(run.size)) - run.start;
    __syncthreads();

    // Only odd digits ever stay behind. If none does, the count may be a constant.
    const int staged = Digits::Moves(1) ? count : int(run.total);
    if (!Digits::kRadix || args.wants_keys) {
      WriteOut(storage, storage.keys, staged, static_cast<Key*>(args.to.keys));
    }
    if constexpr (kHasPayload) {
      __syncthreads();
      ForEachItem<Layout>(count, [&](int j) { storage.values[places[j / 4][j % 4]] = values[j]; });
      __syncthreads();
      if (Digits::kRadix && kShape.indices && args.radix_pass == sizeof(Key) - 1) {
        WriteOut(storage, storage.values, staged, static_cast<FinalValue*>(args.to.values));
      } else {
        WriteOut(storage, storage.values, staged, static_cast<Value*>(args.to.values));
      }
    }
  }

  // Left alone, the compiler would hold each element in a register of its own across the barriers.
  template <class T, int kSize>
  WARPMILL_DEVICE static void KeepPacked(Vector<T, kSize>& vector) {
#pragma unroll
    for (u32& word : vector.words) asm volatile("" : "+r"(word));
  }

  template <class T, class To>
  WARPMILL_DEVICE static void WriteOut(const Storage& storage, const T* staged, int count, To* to) {
    To* own = to + threadIdx.x;
    ForEachItem<BlockStriped<kPolicy.threads, kItems>>(count, [&](int j) {
      const u32 i = threadIdx.x + j * kPolicy.threads;
      (own + storage.shifts[storage.digits[i]])[j * kPolicy.threads] = staged[i];
    });
  }
};

}  // namespace warpmill::kernels
