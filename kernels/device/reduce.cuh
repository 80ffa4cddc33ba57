#pragma once

#include "kernels/block/reduce.cuh"
#include "kernels/device/arguments.h"
#include "kernels/device/last_block.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"

namespace warpmill::kernels {

// Stores a fold's result in the next output, or the next two, and moves `slot` on.
template <Element T>
WARPMILL_DEVICE void StoreResult(const OutputList& outputs, int& slot, T result) {
  *outputs.As<T>(slot++) = result;
}
template <class T>
WARPMILL_DEVICE void StoreResult(const OutputList& outputs, int& slot, folds::Found<T> result) {
  StoreResult(outputs, slot, result.index);
  StoreResult(outputs, slot, result.element);
}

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
  for (i64 first = i64{blockIdx.x} * kPolicy.TileSize() + Warp() * kPolicy.WarpSize();
       first < args.length; first += i64{gridDim.x} * kPolicy.TileSize()) {
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
        source, first, args.length, [&](int offset, const auto& rows, int valid) {
#pragma unroll
          for (int i = 0; i < kPolicy.items; ++i) {
            if (i < valid) state = Fold::Append(state, Fold::Lift(rows[i], first + offset + i));
          }
        });
  }
  state = Block::Reduce(state, storage);

  if (gridDim.x > 1) {
    auto* partials = static_cast<Words<State>*>(args.partials);
    if (threadIdx.x == 0) partials[blockIdx.x] = ToWords(state);
    if (!IsLastBlock(args.ticket)) return;
    state = Fold::Identity();
    for (u32 block = threadIdx.x; block < gridDim.x; block += kPolicy.threads) {
      state = Fold::Combine(state, FromWords<State>(partials[block]));
    }
    state = Block::Reduce(state, storage);
  }

  if (threadIdx.x != 0) return;
  state = Fold::Combine(Fold::Empty(), state);
  int slot = 0;
  StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
    StoreResult(args.outputs, slot, Nth<k, Folds...>::Finish(Get<k>(state)));
  });
}

}  // namespace warpmill::kernels
