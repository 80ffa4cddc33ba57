#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/device/tile_prefix.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// A scan in one pass, with a block for each tile. The tile waits for its prefix in shared memory,
// which holds several times what registers would; that is what keeps enough loads in flight.
//
// Each warp works alone on a slab of the tile, but for the prefix. A reverse scan cuts the same
// tiles as a forward one, and takes tiles, slabs, lanes and elements from the other end.
template <TilePolicy kPolicy, class Fold, bool kExclusive, bool kReverse, class SourceType>
class ScanKernel {
  using T = TupleElement<0, RowOf<SourceType>>;
  using State = typename Fold::State;
  using Result = typename Fold::Result;
  using Prefix = TilePrefix<Fold, kPolicy.threads>;
  static constexpr int kSlab = kPolicy.WarpSize();

 public:
  WARPMILL_DEVICE static void Run(const SourceType& source, const ScanArgs& args) {
    __shared__ typename Prefix::Storage storage;
    Prefix prefix(args.tree, storage);
    const i64 first = Turn(prefix.tile(), gridDim.x) * i64{kPolicy.TileSize()} +
                      Turn(Warp(), kPolicy.threads / kWarpSize) * kSlab;
    T* slab = DynamicShared<T>() + Warp() * kSlab;

    Park(source, first, args.length, slab);
    const State seed = args.initial ? Fold::Lift(*static_cast<const Result*>(args.initial), 0)
                       : kExclusive ? Fold::Empty()
                                    : Fold::Identity();
    const State before = Fold::Combine(seed, prefix.BeforeWarp(Total(slab)));
    const int count = int(Max<i64>(0, Min<i64>(args.length - first, kSlab)));
    Emit(slab, count, before, static_cast<Result*>(args.output) + first);
  }

 private:
  // Where the i-th of `count` parts lies in memory.
  WARPMILL_DEVICE static int Turn(int i, int count) { return kReverse ? count - 1 - i : i; }

  WARPMILL_DEVICE static void Park(const SourceType& source, i64 first, i64 length, T* slab) {
    using Line = Vector<T, kPolicy.items>;
    const T identity = Convert<T>(Fold::Finish(Fold::Identity()));
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
        source, first, length, [&](int offset, const auto& rows, int valid) {
          *reinterpret_cast<Line*>(slab + offset) =
              Line::Of([&](int i) { return i < valid ? rows[i].first : identity; });
        });
    __syncwarp();
  }

  template <int kSize>
  WARPMILL_DEVICE static State FoldVector(State state, const Vector<T, kSize>& vector) {
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      state = Fold::Append(state, Fold::Lift(vector[Turn(i, kSize)], 0));
    }
    return state;
  }

  // Each lane folds a stretch of its own. An odd number of vectors in it avoids bank conflicts.
  WARPMILL_DEVICE static State Total(const T* slab) {
    using Wide = Vector<T, 16 / sizeof(T)>;
    constexpr int kVectors = kSlab * sizeof(T) / sizeof(Wide) / kWarpSize;
    static_assert(kVectors * sizeof(Wide) * kWarpSize == kSlab * sizeof(T));
    const Wide* own = reinterpret_cast<const Wide*>(slab) + Turn(Lane(), kWarpSize) * kVectors;
    State state = Fold::Identity();
#pragma unroll 3
    for (int i = 0; i < kVectors; ++i) state = FoldVector(state, own[Turn(i, kVectors)]);
    return WarpReduce<Fold>(state);
  }

  WARPMILL_DEVICE static void Emit(const T* slab, int count, State carry, Result* output) {
    constexpr int kItems = 16 / Max(sizeof(T), sizeof(Result));
    constexpr int kLine = kWarpSize * kItems;
    const int lines = CeilDiv(count, kLine);
#pragma unroll 3
    for (int line = 0; line < lines; ++line) {
      const int offset = Turn(line, lines) * kLine + Turn(Lane(), kWarpSize) * kItems;
      const auto elements = *reinterpret_cast<const Vector<T, kItems>*>(slab + offset);
      const WarpScan<Fold> lanes(FoldVector(Fold::Identity(), elements));
      State running = Fold::Combine(carry, lanes.Exclusive());
      carry = Fold::Combine(carry, lanes.Total());

      Vector<Result, kItems> results{};
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        const State next = Fold::Append(running, Fold::Lift(elements[Turn(i, kItems)], 0));
        results.Put(Turn(i, kItems), Fold::Finish(kExclusive ? running : next));
        running = next;
      }
      StoreVector(output + offset, results, count - offset);
    }
  }
};

template <TilePolicy kPolicy, class Fold, bool kExclusive, bool kReverse, class SourceType>
WARPMILL_DEVICE void DeviceScan(const SourceType& source, const ScanArgs& args) {
  ScanKernel<kPolicy, Fold, kExclusive, kReverse, SourceType>::Run(source, args);
}

}  // namespace warpmill::kernels
