#pragma once

#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
#include "kernels/warp/reduce.cuh"

namespace warpmill::kernels {

// The next tile that no block has, which may be past the last. A tile waits only for earlier ones,
// so progress does not depend on how the blocks of this or any other grid are scheduled.
WARPMILL_DEVICE u32 TakeTile(const TileTree& tree) {
  return tree.tiles > 1 ? u32(AtomicAdd(tree.words, 1)) : 0;
}

// Tells a tile the fold of all tiles before it, within one pass. One warp calls each method.
//
// Tiles' totals form a 32-way tree. A tile folds its earlier siblings on each level, and the last
// of 32 siblings publishes their parent. The tree's shape is fixed, so floats are always added in
// the same order, which a look-back that stops at the first finished tile cannot promise.
template <class Fold>
class LookBack {
  using State = typename Fold::State;

 public:
  WARPMILL_DEVICE LookBack(const TileTree& tree, u32 tile) : tree_(tree), tile_(tile) {}

  // Later tiles wait for this, so it comes as early as can be.
  WARPMILL_DEVICE void Publish(State total) const {
#pragma unroll 1
    for (int level = 0; level < TileTree::kLevels; ++level) {
      Write(level, total);
      if (IndexOn(level) % kWarpSize != kWarpSize - 1) return;
      total = Fold::Combine(WarpReduce<Fold>(AwaitSibling(level, ReadSibling(level))), total);
    }
  }

  WARPMILL_DEVICE State Before() const {
    // The first look at the busy levels costs one round trip in all.
    constexpr int kEagerLevels = kWords <= 4 ? 3 : 0;
    Array<Node, Max(kEagerLevels, 1)> seen;
#pragma unroll
    for (int level = 0; level < kEagerLevels; ++level) seen[level] = ReadSibling(level);

    // If the order is free, the lanes join their states just once.
    State before = Fold::Identity();
    const auto add = [&](State sibling) {
      before = Fold::Combine(Fold::kCommutative ? sibling : WarpReduce<Fold>(sibling), before);
    };
#pragma unroll
    for (int level = 0; level < kEagerLevels; ++level) {
      if (IndexOn(level) != 0) add(AwaitSibling(level, seen[level]));
    }
#pragma unroll 1
    for (int level = kEagerLevels; IndexOn(level) != 0; ++level) {
      add(AwaitSibling(level, ReadSibling(level)));
    }
    return Fold::kCommutative ? WarpReduce<Fold>(before) : before;
  }

 private:
  // Each 32 bits of a state travel in one word with a flag, so no fence is needed.
  static constexpr u64 kPublished = u64{1} << 32;
  static constexpr int kWords = sizeof(Words<State>) / 4;
  using Node = Array<u64, kWords>;

  WARPMILL_DEVICE u32 IndexOn(int level) const { return tile_ >> (level * TileTree::kLevelBits); }
  WARPMILL_DEVICE bool HasSibling(int level) const { return Lane() < IndexOn(level) % kWarpSize; }

  WARPMILL_DEVICE volatile u64* At(int level, u32 sibling) const {
    const u32 family = tree_.first_family[level] + IndexOn(level) / kWarpSize;
    return tree_.words + TileTree::kFirstNode + (u64{family} * kWarpSize + sibling) * kWords;
  }

  WARPMILL_DEVICE void Write(int level, State total) const {
    if (Lane() != 0) return;
    const Words<State> words = ToWords(total);
    volatile u64* node = At(level, IndexOn(level) % kWarpSize);
#pragma unroll
    for (int i = 0; i < kWords; ++i) node[i] = kPublished | words[i];
  }

  WARPMILL_DEVICE Node ReadSibling(int level) const {
    const volatile u64* from = At(level, Lane());
    Node node{};
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      if (HasSibling(level)) node[i] = from[i];
    }
    return node;
  }

  // The lanes wait together: once they had parted, every shuffle after this would crawl.
  WARPMILL_DEVICE State AwaitSibling(int level, Node node) const {
    while (true) {
      Words<State> words;
      bool published = true;
#pragma unroll
      for (int i = 0; i < kWords; ++i) {
        published &= node[i] >= kPublished;
        words[i] = u32(node[i]);
      }
      if (__all_sync(kAllLanes, published || !HasSibling(level))) {
        return HasSibling(level) ? FromWords<State>(words) : Fold::Identity();
      }
      if (!published) node = ReadSibling(level);
    }
  }

  const TileTree& tree_;
  u32 tile_;
};

}  // namespace warpmill::kernels
