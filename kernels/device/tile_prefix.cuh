#pragma once

#include "kernels/device/arguments.h"
#include "kernels/warp/reduce.cuh"
#include "kernels/warp/scan.cuh"

namespace warpmill::kernels {

// Tells each tile the fold of all tiles before it, within one pass. The grid has a block for each.
//
// Tiles' totals form a 32-way tree. A tile folds its earlier siblings on each level, and the last
// of 32 siblings publishes their parent. The tree's shape is fixed, so floats are always added in
// the same order, which a look-back that stops at the first finished tile cannot promise.
//
// Blocks take tiles in the order in which they start, and a tile waits only for earlier ones, so
// progress does not depend on how the blocks of this or any other grid are scheduled.
template <class Fold, int kThreads>
class TilePrefix {
  using State = typename Fold::State;
  static constexpr int kWarps = kThreads / kWarpSize;

 public:
  struct Storage {
    u32 tile;
    State warps[kWarps];
  };

  // Takes a tile. A barrier.
  WARPMILL_DEVICE TilePrefix(TileTree tree, Storage& storage) : tree_(tree), storage_(storage) {
    if (threadIdx.x == 0) {
      storage.tile = gridDim.x == 1 ? 0 : atomicAdd(reinterpret_cast<u32*>(tree.words), 1);
    }
    __syncthreads();
    tile_ = storage.tile;
  }

  WARPMILL_DEVICE u32 tile() const { return tile_; }
  WARPMILL_DEVICE bool IsLastWarp() const { return tile_ == gridDim.x - 1 && Warp() == kWarps - 1; }

  // From the total of each warp's part of the tile, the fold of all that comes before that part.
  // A barrier.
  WARPMILL_DEVICE State BeforeWarp(State warp_total) {
    if (Lane() == 0) storage_.warps[Warp()] = warp_total;
    __syncthreads();
    if (Warp() == 0) {
      const WarpScan<Fold> scan(Lane() < kWarps ? storage_.warps[Lane()] : Fold::Identity());
      const State before = Fold::Combine(BeforeTile(scan.Total()), scan.Exclusive());
      if (Lane() < kWarps) storage_.warps[Lane()] = before;
    }
    __syncthreads();
    return storage_.warps[Warp()];
  }

 private:
  // Each 32 bits of a state travel in one word with their own flag, so no fence is needed.
  static constexpr int kWords = sizeof(Words<State>) / 4;
  static constexpr u64 kPublished = u64{1} << 32;
  using Node = Array<u64, kWords>;

  WARPMILL_DEVICE u32 IndexOn(int level) const { return tile_ >> (level * TileTree::kLevelBits); }

  WARPMILL_DEVICE volatile u64* At(int level, u32 index) const {
    for (int below = 0; below < level; ++below) index += u32(TileTree::Nodes(gridDim.x, below));
    return tree_.words + TileTree::kFirstNode + u64{index} * kWords;
  }

  WARPMILL_DEVICE void Publish(int level, State total) const {
    if (Lane() != 0) return;
    const Words<State> words = ToWords(total);
    volatile u64* node = At(level, IndexOn(level));
#pragma unroll
    for (int i = 0; i < kWords; ++i) node[i] = kPublished | words[i];
  }

  WARPMILL_DEVICE bool HasSibling(int level) const { return Lane() < IndexOn(level) % kWarpSize; }

  WARPMILL_DEVICE Node ReadSibling(int level) const {
    const volatile u64* from = At(level, IndexOn(level) / kWarpSize * kWarpSize + Lane());
    Node node;
#pragma unroll
    for (int i = 0; i < kWords; ++i) node[i] = from[i];
    return node;
  }

  WARPMILL_DEVICE State AwaitSibling(int level, Node node) const {
    while (true) {
      Words<State> words;
      u64 flags = kPublished;
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        flags &= node[i];
        words[i] = u32(node[i]);
      }
      if (flags != 0) return FromWords<State>(words);
      node = ReadSibling(level);
    }
  }

  // One warp calls this.
  WARPMILL_DEVICE State BeforeTile(State total) const {
    State before = Fold::Identity();
    if (gridDim.x == 1) return before;
    Publish(0, total);

    // The first look at the busy levels costs one round trip in all.
    constexpr int kEagerLevels = kWords <= 2 ? 3 : 1;
    Array<Node, kEagerLevels> seen{};
#pragma unroll
    for (int level = 0; level < kEagerLevels; ++level) {
      if (HasSibling(level)) seen[level] = ReadSibling(level);
    }

    bool closes_parent = true;
#pragma unroll
    for (int level = 0; level < TileTree::kLevels; ++level) {
      if (IndexOn(level) == 0) break;
      State sibling = Fold::Identity();
      if (HasSibling(level)) {
        sibling = AwaitSibling(level, level < kEagerLevels ? seen[level % kEagerLevels] : Node{});
      }
      before = Fold::Combine(WarpReduce<Fold>(sibling), before);
      closes_parent &= IndexOn(level) % kWarpSize == kWarpSize - 1;
      if (closes_parent && level + 1 < TileTree::kLevels) {
        Publish(level + 1, Fold::Combine(before, total));
      }
    }
    return before;
  }

  TileTree tree_;
  Storage& storage_;
  u32 tile_;
};

}  // namespace warpmill::kernels
