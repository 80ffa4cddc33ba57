// In this layer, all threads of a block call each function together. Storage is shared memory, and
// needs a barrier before it is used again.
#pragma once

#include "kernels/warp/reduce.cuh"

namespace warpmill::kernels {

template <class Fold, int kThreads>
struct BlockReduce {
  static_assert(kThreads % kWarpSize == 0);
  using State = typename Fold::State;
  static constexpr int kWarps = kThreads / kWarpSize;

  struct Storage {
    State warp_totals[kWarps];
  };

  // Gives every thread the fold of all threads' states, in the order of the threads.
  WARPMILL_DEVICE static State Reduce(State state, Storage& storage) {
    Post(state, storage);
    __syncthreads();
    return FirstWarps(kWarps, storage);
  }

  // The half before the barrier, so that several reductions can share one.
  WARPMILL_DEVICE static void Post(State state, Storage& storage) {
    const State warp_total = WarpReduce<Fold>(state);
    if (Lane() == 0) storage.warp_totals[Warp()] = warp_total;
  }

  // The fold of the first `warps` totals that are in the storage.
  WARPMILL_DEVICE static State FirstWarps(int warps, const Storage& storage) {
    return WarpReduce<Fold>(Lane() < warps ? storage.warp_totals[Lane()] : Fold::Identity());
  }
};

}  // namespace warpmill::kernels
