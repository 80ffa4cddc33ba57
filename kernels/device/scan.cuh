#pragma once

#include "kernels/device/prefix_pass.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// A row is an element, and in a segmented scan also whether the scan starts again there.
template <class ValueFold, bool kExclusive, bool kReverse, class Row>
struct ScanPass {
  using T = TupleElement<0, Row>;
  using Value = typename ValueFold::State;
  using Result = typename ValueFold::Result;
  static constexpr bool kSegmented = Row::kSize == 2;
  using Fold = Conditional<kSegmented, folds::Segmented<ValueFold, folds::Or<u32>>, ValueFold>;
  using State = typename Fold::State;
  static constexpr int kItems = 16 / Max(sizeof(T), sizeof(Result));

  Value seed;
  Result* output;

  WARPMILL_DEVICE Row Filler() const {
    return {Convert<T>(ValueFold::Finish(ValueFold::Identity()))};
  }

  WARPMILL_DEVICE State Step(State state, const Row& row) const {
    const Value value = ValueFold::Append(Before(state, row), ValueFold::Lift(row.first, 0));
    if constexpr (kSegmented) return {value, state.heads | Get<1>(row)};
    else return value;
  }

  WARPMILL_DEVICE void Emit(i64 first, const Array<Row, kItems>& rows, int valid,
                            State state) const {
    Vector<Result, kItems> results{};
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const int at = Turn<kReverse>(i, kItems);
      const Value before = Before(state, rows[at]);
      state = Step(state, rows[at]);
      results.Put(at, ValueFold::Finish(kExclusive ? before : Before(state, Row{})));
    }
    StoreVector(output + first, results, valid);
  }

  // What the row's element joins.
  WARPMILL_DEVICE Value Before(State state, const Row& row) const {
    if constexpr (kSegmented) return Get<1>(row) ? seed : state.value;
    else return state;
  }
};

template <TilePolicy kPolicy, class Fold, bool kExclusive, bool kReverse, class SourceType>
WARPMILL_DEVICE void DeviceScan(const SourceType& source, const ScanArgs& args) {
  using Pass = ScanPass<Fold, kExclusive, kReverse, RowOf<SourceType>>;
  using Result = typename Fold::Result;
  const Pass pass{args.initial ? Fold::Lift(*static_cast<const Result*>(args.initial), 0)
                  : kExclusive ? Fold::Empty()
                               : Fold::Identity(),
                  static_cast<Result*>(args.output)};
  PrefixPass<kPolicy, kReverse, Pass, SourceType>::Run(pass, source, args.parts,
                                                       typename Pass::State{pass.seed});
}

}  // namespace warpmill::kernels
