#pragma once

#include "kernels/block/layout.cuh"
#include "kernels/device/tile_prefix.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/slab.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Folds runs of rows, in one pass with a block for each tile. The last part of a row tells whether
// a run starts there, as one does at the first row. The first parts are folded over each run with
// `Folds`, and the parts after them are taken from its first row.
//
// As in a select, each warp packs the results of its runs into shared memory. Only the run that is
// open where the warp starts has to wait for the prefix.
template <TilePolicy kPolicy, class Row, class... Folds>
class RunsKernel {
  static constexpr int kFolds = sizeof...(Folds);
  static constexpr int kParts = Row::kSize - 1;
  static constexpr int kSlab = kPolicy.WarpSize();
  static constexpr int kWarps = kPolicy.threads / kWarpSize;
  using Values = folds::Each<Folds...>;
  using State = typename Values::State;
  using Fold = folds::Segmented<Values, folds::Sum<u64>>;
  using Prefix = TilePrefix<Fold, kPolicy.threads>;

  template <int k = 0, class... Parts>
  WARPMILL_INLINE static constexpr auto ResultRow() {
    if constexpr (k == kParts) return Tuple<Parts...>{};
    else if constexpr (k >= kFolds) return ResultRow<k + 1, Parts..., TupleElement<k, Row>>();
    else return ResultRow<k + 1, Parts..., typename Nth<k, Folds...>::Result>();
  }
  using Results = Slab<decltype(ResultRow()), kSlab>;

 public:
  template <class SourceType>
  WARPMILL_DEVICE static void Run(const SourceType& source, const SelectArgs& args) {
    __shared__ typename Prefix::Storage storage;
    __shared__ State leads[kWarps];
    Prefix prefix(args.tree, storage);
    const i64 first = i64{prefix.tile()} * kPolicy.TileSize() + Warp() * kSlab;
    RunsKernel warp(leads[Warp()]);
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
        source, first, args.length,
        [&](int offset, const auto& rows, int valid) { warp.Pack(rows, first + offset, valid); });

    const typename Fold::State own{warp.open_, u64(warp.heads_)};
    const typename Fold::State before = prefix.BeforeWarp(own);
    warp.CopyOut(args.outputs, i64(before.heads));
    if (Lane() != 0) return;
    if (own.heads > 0 && before.heads > 0) {
      args.outputs.StoreEach<Folds...>(i64(before.heads) - 1,
                                       Values::Append(before.value, warp.lead_));
    }
    if (!prefix.IsLastWarp()) return;
    const typename Fold::State all = Fold::Combine(before, own);
    if (all.heads > 0) args.outputs.StoreEach<Folds...>(i64(all.heads) - 1, all.value);
    *args.count = i64(all.heads);
  }

 private:
  WARPMILL_DEVICE explicit RunsKernel(State& lead) : results_(DynamicShared<u8>()), lead_(lead) {}

  WARPMILL_DEVICE static State Step(const State& state, const Row& row, i64 index) {
    return Values::Append(Get<kParts>(row) ? Values::Empty() : State(state),
                          Values::Lift(row, index));
  }

  WARPMILL_DEVICE void Pack(const Array<Row, kPolicy.items>& rows, i64 first, int valid) {
    State state = Values::Identity();
    u32 own_heads = 0;
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (i < valid) state = Step(state, rows[i], first + i);
      own_heads += Get<kParts>(rows[i]);
    }
    state = WarpSegmentedScan<Values>(state, own_heads > 0, open_);
    if (!__any_sync(kAllLanes, own_heads > 0)) return;

    const WarpScan<folds::Sum<u32>> lanes(own_heads);
    int run = heads_ + int(lanes.Exclusive());
    heads_ += int(lanes.Total());
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (Get<kParts>(rows[i])) Open(run++, rows[i], state);
      state = Step(state, rows[i], first + i);
    }
  }

  // Starts this warp's run number `run`. Its place in the slab holds its own first row, and the
  // result of the run that it closes.
  WARPMILL_DEVICE void Open(int run, const Row& row, const State& closed) {
    if (run == 0) lead_ = closed;
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      if constexpr (k >= kFolds) results_.template Part<k>()[run] = Get<k>(row);
      else results_.template Part<k>()[run] = Nth<k, Folds...>::Finish(Get<k>(closed));
    });
  }

  WARPMILL_DEVICE void CopyOut(const OutputList& outputs, i64 first_run) const {
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      constexpr int kSlot = OutputList::SlotOf<k, Folds...>();
      const auto* packed = results_.template Part<k>();
      if constexpr (k >= kFolds) {
        WarpCopy(outputs.As<TupleElement<k, Row>>(kSlot) + first_run, packed, heads_);
      } else {
        for (int run = Lane() + 1; run < heads_; run += kWarpSize) {
          outputs.Store(kSlot, first_run + run - 1, packed[run]);
        }
      }
    });
  }

  Results results_;
  State& lead_;                      // The fold of the rows before this warp's first head.
  State open_ = Values::Identity();  // The fold of the rows since its last.
  int heads_ = 0;
};

template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceRuns(const SourceType& source, const SelectArgs& args) {
  RunsKernel<kPolicy, RowOf<SourceType>, Folds...>::Run(source, args);
}

}  // namespace warpmill::kernels
