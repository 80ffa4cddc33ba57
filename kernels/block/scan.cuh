#pragma once

#include "kernels/block/reduce.cuh"
#include "kernels/warp/scan.cuh"

namespace warpmill::kernels {

// The folds of the threads' states, in the order of the threads. Constructing one is a barrier.
template <class Fold, int kThreads>
class BlockScan {
  using Totals = BlockReduce<Fold, kThreads>;

 public:
  using State = typename Fold::State;
  using Storage = typename Totals::Storage;

  WARPMILL_DEVICE BlockScan(State state, Storage& storage) : warp_(state), storage_(storage) {
    if (Lane() == kWarpSize - 1) storage.warp_totals[Warp()] = warp_.Inclusive();
    __syncthreads();
  }

  WARPMILL_DEVICE State Exclusive() const { return Fold::Combine(Before(), warp_.Exclusive()); }
  WARPMILL_DEVICE State Total() const { return Totals::FirstWarps(Totals::kWarps, storage_); }

 private:
  WARPMILL_DEVICE State Before() const { return Totals::FirstWarps(Warp(), storage_); }

  WarpScan<Fold> warp_;
  const Storage& storage_;
};

}  // namespace warpmill::kernels
