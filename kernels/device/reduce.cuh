#pragma once

#include "kernels/block/reduce.cuh"
#include "kernels/device/arguments.h"
#include "kernels/device/last_block.cuh"
#include "kernels/device/rows.cuh"

namespace warpmill::kernels {

// Folds part k of the rows with Folds[k]. Blocks take turns at the tiles, and the last to finish
// folds the blocks' states, so the order of additions depends only on the size of the grid.
template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceReduce(const SourceType& source, const ReduceArgs& args) {
  using Fold = folds::Each<Folds...>;
  using State = typename Fold::State;
  using Block = BlockReduce<Fold, kPolicy.threads>;
  static_assert(Fold::kCommutative);
  __shared__ typename Block::Storage storage;

  State state = Fold::Identity();
  u32 changes = 0;
  ForEachLine<kPolicy>(source, args.length, [&](i64 first, const auto& rows, int valid) {
    // A new extreme soon becomes rare, and testing for one is cheaper than tracking its index. It
    // is rarer still if the lanes tell each other theirs, which counting one twice does not change.
    constexpr bool kFinds = (folds::kFinds<Folds> && ...);
    bool may_change = false;
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) may_change |= Fold::MayChange(state, rows[i]);
    if (kFinds && !__any_sync(kAllLanes, may_change)) return;
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (i < valid) state = Fold::Append(state, Fold::Lift(rows[i], first + i));
    }
    // In rising data every line changes the state, so they tell less and less often.
    if (kFinds && __popc(++changes) <= 2) state = WarpReduce<Fold>(state);
  });
  state = Block::Reduce(state, storage);

  if (gridDim.x > 1) {
    auto* partials = static_cast<Words<State>*>(args.partials);
    if (threadIdx.x == 0) partials[blockIdx.x] = ToWords(state);
    if (!IsLastBlock(args.ticket)) return;
    state = Fold::Identity();
    for (u32 block = threadIdx.x; block < gridDim.x; block += kPolicy.threads) {
      const Words<State> partial = partials[block];
      state = Fold::Combine(state, FromWords<State>(partial));
    }
    state = Block::Reduce(state, storage);
  }

  if (threadIdx.x == 0) args.outputs.StoreEach<Folds...>(0, Fold::Combine(Fold::Empty(), state));
}

}  // namespace warpmill::kernels
