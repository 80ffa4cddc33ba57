#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/block/merge.cuh"
#include "kernels/device/sort/arguments.h"
#include "kernels/warp/search.cuh"

namespace warpmill::kernels {

// Merges the sorted runs in pairs, stably. A block makes one tile of the output: two warps find
// which stretches of the two runs that takes, and the threads merge those in shared memory.
template <SortShape kShape>
WARPMILL_DEVICE void SortMerge(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using Value = typename Types::FinalValue;
  using Layout = BlockStriped<SortMerges::kThreads, SortMerges::kItems>;
  constexpr int kTile = SortMerges::kTile;
  __shared__ Key keys[kTile];
  __shared__ Value values[kShape.stable() ? kTile : 1];
  __shared__ u16 origins[kTile];
  __shared__ int cuts[2];
  const typename Types::Order order(args.order);
  const Key* from = static_cast<const Key*>(args.from.keys);

  // The last pair's second run may be short, or missing.
  const int length = int(args.length);
  const int first = int(blockIdx.x) * kTile;
  const int count = Min(kTile, length - first);
  const int begin = first - first % (2 * args.run);
  const RunPair runs{begin, Min(begin + args.run, length), Min(begin + 2 * args.run, length)};
  if (Warp() < 2) {
    const int cut = runs.FromFirst(
        first - begin + Warp() * count,
        [&](int a, int b) { return Types::Code(order, from[a]) < Types::Code(order, from[b]); },
        [](int size, auto earlier) { return WarpPartitionPoint(size, earlier); });
    if (Lane() == 0) cuts[Warp()] = cut;
  }
  __syncthreads();

  const int lefts = cuts[1] - cuts[0];
  const int left_shift = begin + cuts[0];
  const int right_shift = runs.middle + first - begin - cuts[1];
  const auto item = [](int j) { return Layout::First() + j * Layout::kStride; };
  // The loads all start before any is needed, so those past the end repeat the last.
  Array<Key, Layout::kItems> own_keys;
  Array<Value, Layout::kItems> own_values;
#pragma unroll
  for (int j = 0; j < Layout::kItems; ++j) {
    const int i = Min(item(j), count - 1);
    const int at = i + (i < lefts ? left_shift : right_shift);
    own_keys[j] = from[at];
    if constexpr (kShape.stable()) own_values[j] = static_cast<const Value*>(args.from.values)[at];
  }
#pragma unroll
  for (int j = 0; j < Layout::kItems; ++j) {
    keys[item(j)] = own_keys[j];
    if constexpr (kShape.stable()) values[item(j)] = own_values[j];
  }
  __syncthreads();

  const bool interleaves = 0 < lefts && lefts < count;
  if (const int own = int(threadIdx.x) * Layout::kItems; interleaves && own < count) {
    ThreadMerge<Layout::kItems>(
        {0, lefts, count}, own, [&](int place) { return Types::Code(order, keys[place]); },
        [](Key a, Key b) { return a < b; },
        [&](int j, int place, Key /*code*/) { origins[own + j] = u16(place); });
  }
  __syncthreads();

  ForEachItem<Layout>(count, [&](int j) {
    const int origin = interleaves ? origins[item(j)] : item(j);
    if (args.wants_keys) static_cast<Key*>(args.to.keys)[first + item(j)] = keys[origin];
    if constexpr (kShape.stable()) {
      static_cast<Value*>(args.to.values)[first + item(j)] = values[origin];
    }
  });
}

}  // namespace warpmill::kernels
