#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/device/packing_pass.cuh"
#include "kernels/warp/slab.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

// Folds runs of rows. The last part of a row tells whether it is a head, at which a run starts, as
// one does at the first row. The first parts are folded over each run with `Folds`, and the parts
// after them are taken from its head.
//
// Each head gets a place in the slab, for its own row and the result of the run that it closes. But
// the run that a warp's first head closes has begun earlier, and is finished when it is sent.
template <TilePolicy kPolicy, class Row, class... Folds>
class RunFolder {
  static constexpr int kFolds = sizeof...(Folds);
  static constexpr int kParts = Row::kSize - 1;
  static constexpr int kSlab = kPolicy.PackedSize();
  static constexpr int kWarps = kPolicy.threads / kWarpSize;
  using Values = folds::Each<Folds...>;
  using State = typename Values::State;
  using Segmented = folds::Segmented<Values, folds::Sum<u64>>;
  using Prefix = typename Segmented::State;

  template <int k = 0, class... Found>
  WARPMILL_INLINE static constexpr auto ResultRow() {
    if constexpr (k == kParts) return Tuple<Found...>{};
    else if constexpr (k >= kFolds) return ResultRow<k + 1, Found..., TupleElement<k, Row>>();
    else return ResultRow<k + 1, Found..., typename Nth<k, Folds...>::Result>();
  }

 public:
  using Fold = Segmented;
  static constexpr bool kFillsSlab = false;

  Slab<decltype(ResultRow()), kSlab> slab{DynamicShared<u8>()};
  int count = 0;

  WARPMILL_DEVICE void Pack(const Array<Row, kPolicy.items>& rows, i64 first, int offset,
                            int valid) {
    State state = Values::Identity();
    u32 own_heads = 0;
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (i < valid) state = Step(state, rows[i], first + offset + i);
      own_heads += Get<kParts>(rows[i]);
    }
    state = WarpSegmentedScan<Values>(state, own_heads > 0, open_);
    if (!__any_sync(kAllLanes, own_heads > 0)) return;

    const WarpScan<folds::Sum<u32>> lanes(own_heads);
    int run = count + int(lanes.Exclusive());
    count += int(lanes.Total());
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      if (Get<kParts>(rows[i])) Open(run++, rows[i], state);
      state = Step(state, rows[i], first + offset + i);
    }
  }

  WARPMILL_DEVICE Prefix Total(i64 /*first*/) const { return {open_, u64(count)}; }

  WARPMILL_DEVICE void Shelve(int at) {
    if (at > 0) slab.Raise(count, at);
    if (Lane() == 0 && count > 0) OwnLeads().waiting = OwnLeads().packing;
    open_ = Values::Identity();
    count = 0;
  }

  WARPMILL_DEVICE void Send(const SelectArgs& args, Parcel parcel, const Prefix& before) const {
    const auto first_run = i64(before.heads);
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      constexpr int kSlot = OutputList::SlotOf<k, Folds...>();
      const auto* packed = slab.template Part<k>() + parcel.at;
      if constexpr (k >= kFolds) {
        WarpCopy(args.outputs.As<TupleElement<k, Row>>(kSlot) + first_run, packed, parcel.count);
      } else {
        for (int run = Lane() + 1; run < parcel.count; run += kWarpSize) {
          args.outputs.Store(kSlot, first_run + run - 1, packed[run]);
        }
      }
    });
    if (Lane() == 0 && parcel.count > 0 && first_run > 0) {
      const State& lead = parcel.at > 0 ? OwnLeads().waiting : OwnLeads().packing;
      args.outputs.StoreEach<Folds...>(first_run - 1, Values::Append(before.value, lead));
    }
  }

  WARPMILL_DEVICE static void Finish(const SelectArgs& args, const Prefix& all) {
    if (all.heads > 0) args.outputs.StoreEach<Folds...>(i64(all.heads) - 1, all.value);
    *args.count = i64(all.heads);
  }

 private:
  // The folds of the rows before the first heads of two parts.
  struct Leads {
    State packing;
    State waiting;
  };
  WARPMILL_DEVICE static Leads& OwnLeads() {
    __shared__ Leads leads[kWarps];
    return leads[Warp()];
  }

  WARPMILL_DEVICE static State Step(const State& state, const Row& row, i64 index) {
    return Values::Append(Get<kParts>(row) ? Values::Empty() : State(state),
                          Values::Lift(row, index));
  }

  WARPMILL_DEVICE void Open(int run, const Row& row, const State& closed) {
    if (run == 0) OwnLeads().packing = closed;
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      if constexpr (k >= kFolds) slab.template Part<k>()[run] = Get<k>(row);
      else slab.template Part<k>()[run] = Nth<k, Folds...>::Finish(Get<k>(closed));
    });
  }

  State open_ = Values::Identity();  // The fold of the rows since the last head.
};

template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceRuns(const SourceType& source, const SelectArgs& args) {
  PackingPass<kPolicy, RunFolder<kPolicy, RowOf<SourceType>, Folds...>>::Run(source, args);
}

}  // namespace warpmill::kernels
