#pragma once

#include "kernels/device/prefix_pass.cuh"

namespace warpmill::kernels {

// The last part of a row tells whether a run starts there, and the first row starts one. Part k is
// folded over each run with Folds[k], or if that is None, taken from the run's first row.
template <class Row, class... Folds>
struct RunsPass {
  using Values = folds::Each<Folds...>;
  using Fold = folds::Segmented<Values, folds::Sum<u64>>;
  using State = typename Fold::State;
  static constexpr int kItems = Min(4, 16 / WidestOf(Row{}));

  const SelectArgs& args;

  WARPMILL_DEVICE static Row Filler() { return {}; }

  WARPMILL_DEVICE static bool IsHead(const Row& row) { return Get<sizeof...(Folds)>(row); }

  WARPMILL_DEVICE static State Step(const State& state, const Row& row, i64 index) {
    return {Values::Append(IsHead(row) ? Values::Empty() : state.value, Values::Lift(row, index)),
            state.heads + IsHead(row)};
  }

  // A head closes the run before it, and the last row closes its own.
  WARPMILL_DEVICE void Emit(i64 first, const Array<Row, kItems>& rows, int valid,
                            State state) const {
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (IsHead(rows[i])) {
        if (state.heads > 0) Close(state);
        Open(i64(state.heads), rows[i]);
      }
      if (i < valid) state = Step(state, rows[i], first + i);
    }
    if (first < args.length && first + kItems >= args.length) {
      Close(state);
      *args.count = i64(state.heads);
    }
  }

  WARPMILL_DEVICE void Open(i64 run, const Row& row) const {
    StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
      if constexpr (kSame<Nth<k, Folds...>, folds::None>) {
        args.outputs.Store(OutputList::SlotOf<k, Folds...>(), run, Get<k>(row));
      }
    });
  }

  WARPMILL_DEVICE void Close(const State& state) const {
    StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
      if constexpr (!kSame<Nth<k, Folds...>, folds::None>) {
        args.outputs.Store(OutputList::SlotOf<k, Folds...>(), i64(state.heads) - 1,
                           Nth<k, Folds...>::Finish(Get<k>(state.value)));
      }
    });
  }
};

template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceRuns(const SourceType& source, const SelectArgs& args) {
  using Pass = RunsPass<RowOf<SourceType>, Folds...>;
  if (args.length == 0) *args.count = 0;
  PrefixPass<kPolicy, false, Pass, SourceType>::Run({args}, source, args.length, args.tree,
                                                    Pass::Fold::Identity());
}

}  // namespace warpmill::kernels
