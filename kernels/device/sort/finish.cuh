// The kernels that write the sort's output.
#pragma once

#include "kernels/block/argsort.cuh"
#include "kernels/block/dynamic_shared.cuh"
#include "kernels/block/load.cuh"
#include "kernels/block/sort.cuh"
#include "kernels/block/store.cuh"
#include "kernels/device/sort/payload.cuh"
#include "kernels/warp/search.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Sorts a range that fits a block. It may be its own destination.
template <SortShape kShape, SortPolicy kPolicy>
class FinishKernel {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using Code = UnsignedOfWidth<Max(kShape.key_bytes, 4)>;
  static constexpr int kThreads = kPolicy.threads;
  static constexpr int kItems = kPolicy.finish_items;
  static constexpr bool kDoubles = kShape.float_keys && kShape.key_bytes == 8;
  using Sorter =
      Conditional<kShape.stable(), BlockArgsort<kThreads, kItems, kPolicy.finish_bins, kDoubles>,
                  BlockSort<Code, kThreads, kItems, kPolicy.finish_bins>>;
  using Layout = typename Sorter::Layout;
  using Storage = typename Sorter::Storage;
  static_assert(sizeof(Storage) <= kPolicy.FinishBytes(kShape));

 public:
  WARPMILL_DEVICE static void Run(const SortArgs& args, SortRange range) {
    Storage& storage = *DynamicShared<Storage>();
    const typename Types::Order order(args.order);
    const Key* from = static_cast<const Key*>(args.from.keys) + range.begin;
    Key* to = static_cast<Key*>(args.to.keys) + range.begin;
    const int count = int(range.count);

    constexpr Reuse kReuse = kShape.stable() ? Reuse::kYes : Reuse::kNo;
    // Items past the end repeat the first key, so as not to widen the range.
    const Array<Key, kItems> keys = BlockLoad<Layout, kReuse>(from, count, *from);
    Array<Code, kItems> codes;
#pragma unroll
    for (int j = 0; j < kItems; ++j) codes[j] = Types::Code(order, keys[j]);

    if constexpr (kShape.stable()) {
      const Array<u32, kItems> origins =
          Sorter::Sort(storage, codes, count, [=](int i) { return Types::Code(order, from[i]); });
      if (args.wants_keys)
        Permute(storage, BlockLoad<Layout, Reuse::kNo>(from, count), origins, count, to);
      Permute(storage, LoadPayload<kShape, Layout>(args.from, range.begin, count), origins, count,
              static_cast<typename Types::FinalValue*>(args.to.values) + range.begin);
    } else {
      Sorter::Clear(storage);
      Sorter::Sort(storage, codes, count, BlockRange<kThreads>(codes));
      const Code* sorted = storage.codes + Layout::First();
      BlockStore<Layout>(to, count,
                         [&](int j) { return order.Decode(Key(sorted[j * Layout::kStride])); });
    }
  }

 private:
  // Reorders the items through shared memory, so that both reading and writing are coalesced.
  template <class T, class Final>
  WARPMILL_DEVICE static void Permute(Storage& storage, const Array<T, kItems>& items,
                                      const Array<u32, kItems>& origins, int count, Final* to) {
    T* staged = reinterpret_cast<T*>(storage.codes);
    __syncthreads();
    BlockStore<Layout>(staged, Layout::kItems * kThreads, [&](int j) { return items[j]; });
    __syncthreads();
    BlockStore<Layout>(to, count, [&](int j) { return staged[origins[j]]; });
  }
};

// At least a block for each listed range. It also hands the level's tally to the host.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortFinish(const SortArgs& args) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *args.report = *args.tables.tally;
  const u32 count = args.tables.tally->finishes;
  if (blockIdx.x >= count) return;
  const SortRange range = args.tables.finishes[blockIdx.x];
  if (const u32 later = blockIdx.x + kPolicy.ahead; threadIdx.x == 0 && later < count) {
    PrefetchRange<kShape>(args.from, args.tables.finishes[later]);
  }
  FinishKernel<kShape, kPolicy>::Run(args, range);
}

// A block for each run of an array that is to be merged.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortFinishRuns(const SortArgs& args) {
  const i64 begin = i64{blockIdx.x} * args.run;
  FinishKernel<kShape, kPolicy>::Run(args, {begin, Min<i64>(args.run, args.length - begin)});
}

// A block for each of the ranges that are listed as small.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortFinishSmall(const SortArgs& args) {
  FinishKernel<kShape, kPolicy>::Run(args, args.tables.small_finishes[blockIdx.x]);
}

// Writes the settled runs, a chunk to a warp at a time. Keys alone are made from their code.
template <SortShape kShape>
WARPMILL_DEVICE void SortSettle(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using FinalValue = typename Types::FinalValue;
  constexpr int kWarps = kSortSettleThreads / kWarpSize;
  const int chunk_bits = SettledRun::ChunkBits(args.length);
  const SettledRun* runs = args.tables.settled;
  const u64 tally = args.tables.tally->settled;

  for (u32 chunk = blockIdx.x * kWarps + Warp(); chunk < u32(tally); chunk += gridDim.x * kWarps) {
    // Every run has a chunk, which narrows the search to nothing if few have more.
    const i64 run_count = i64(tally >> 32);
    const i64 least = Max<i64>(chunk - (u32(tally) - run_count), 0);
    const SettledRun run =
        runs[least + WarpPartitionPoint(Min<i64>(chunk, run_count - 1) - least, [&](i64 i) {
               return runs[least + 1 + i].first_chunk <= chunk;
             })];
    const i64 offset = i64(chunk - run.first_chunk) << chunk_bits;
    const i64 begin = run.range.begin + offset;
    const int count = int(Min<i64>(run.range.count - offset, 1 << chunk_bits));
    Key* keys = static_cast<Key*>(args.to.keys) + begin;

    if constexpr (!kShape.stable()) {
      WarpFill(keys, typename Types::Order(args.order).Decode(Key(run.code)), count);
    } else {
      if (args.wants_keys && args.from.keys != args.to.keys) {
        WarpCopy(keys, static_cast<const Key*>(args.from.keys) + begin, count);
      }
      if (args.from.values != args.to.values) {
        WarpCopy(static_cast<FinalValue*>(args.to.values) + begin,
                 static_cast<const typename Types::Value*>(args.from.values) + begin, count);
      }
    }
  }
}

}  // namespace warpmill::kernels
