// Sorts keys alone by counting each code, and writing it that often.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/count.cuh"
#include "kernels/device/look_back.cuh"
#include "kernels/device/sort/work.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Launched as DeviceCount() is, or with no window. Strays move to the ends of the other side.
template <SortShape kShape>
WARPMILL_DEVICE void SortCountCodes(const SortArgs& args) {
  using Key = typename SortTypes<kShape>::Key;
  constexpr TilePolicy kPolicy = CountPolicy({kShape.key_bytes, kShape.key_bytes});
  const typename SortTypes<kShape>::Order order(args.order);
  const auto bin_of = [&](i64 /*index*/, Key key) {
    const Key code = order.Encode(key);
    if constexpr (kShape.narrow()) {
      return MakeTuple(u32{code});
    } else {
      const Key bin = code - Key(args.codes.lowest);
      if (bin < args.codes.count) return MakeTuple(u32(bin));
      if (blockIdx.y == 0) {
        const bool is_above = code > args.codes.lowest;
        const u64 earlier = AtomicAdd(&args.tables.tally->strays[is_above], 1);
        static_cast<Key*>(args.to.keys)[is_above ? args.length - 1 - earlier : earlier] = key;
      }
      return MakeTuple(args.codes.count);
    }
  };
  const auto bins = MakeSource(bin_of, static_cast<const Key*>(args.from.keys));
  if (sizeof(Key) < 8 || args.window != 0) {
    DeviceCount<kPolicy>(bins, {args.length, args.tables.counts, args.codes.count, args.window});
    return;
  }
  // Atomics on one code run one after another, so neighbouring lanes that have it pool theirs.
  ForEachLine<kPolicy>(bins, args.length, [&](i64 /*first*/, const auto& rows, int valid) {
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      const u32 bin = i < valid ? rows[i].first : args.codes.count;
      const bool is_last = Shuffle(bin, Lane() + 1) != bin || Lane() == kWarpSize - 1;
      const int first =
          kWarpSize - LeadingZeros(__ballot_sync(kAllLanes, is_last) & EarlierLanes());
      if (is_last && bin < args.codes.count)
        AtomicAdd(args.tables.counts + bin, Lane() + 1 - first);
    }
  });
}

// A thread for each code finds where its keys start. It lists a long run, and its warp writes the
// short ones.
template <SortShape kShape>
WARPMILL_DEVICE void SortPlaceCodes(const SortArgs& args) {
  using Key = typename SortTypes<kShape>::Key;
  using Sum = folds::Sum<u64>;
  __shared__ BlockScan<Sum, SortCodes::kThreads>::Storage storage;
  __shared__ u32 tile;
  __shared__ u64 before;
  const SortTables& tables = args.tables;
  if (threadIdx.x == 0) tile = TakeTile(tables.tree);
  __syncthreads();

  const u32 bin = tile * SortCodes::kThreads + threadIdx.x;
  const u64 count = bin < args.codes.count ? tables.counts[bin] : 0;
  const BlockScan<Sum, SortCodes::kThreads> sums(count, storage);
  const auto [below, above] = tables.tally->strays;
  if (Warp() == 0) {
    const LookBack<Sum> look_back(tables.tree, tile);
    look_back.Publish(sums.Total());
    const u64 earlier = look_back.Before();
    if (Lane() == 0) before = below + earlier;
  }
  __syncthreads();
  if (bin == 0) {
    ListUnsorted(args, {0, i64(below)});
    ListUnsorted(args, {args.length - i64(above), i64(above)});
  }

  const SortRange own{i64(before + sums.Exclusive()), i64(count)};
  const u64 code = args.codes.lowest + bin;
  const bool is_long = count > SortCodes::kLongestWritten;
  ListSettled(args, is_long ? own : SortRange{}, code);
  const Key key = typename SortTypes<kShape>::Order(args.order).Decode(Key(code));
  for (u32 lanes = __ballot_sync(kAllLanes, count > 0 && !is_long); lanes != 0;
       lanes &= lanes - 1) {
    const int lane = __ffs(int(lanes)) - 1;
    WarpFill(static_cast<Key*>(args.to.keys) + Shuffle(own.begin, lane), Shuffle(key, lane),
             Shuffle(int(count), lane));
  }
}

}  // namespace warpmill::kernels
