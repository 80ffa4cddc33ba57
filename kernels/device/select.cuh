#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/device/packing_pass.cuh"
#include "kernels/warp/slab.cuh"
#include "kernels/warp/store.cuh"

namespace warpmill::kernels {

struct SelectShape {
  bool partition;
  bool spans;  // Only every other row that is kept comes out, and its gap takes in the next too.
  // Bit k of these speaks of column k of the outputs. The other columns are the parts of the rows
  // in turn, and then comes one part for all of these, with the low 16 bits of the row's index.
  u32 indices;  // It comes out as the whole index.
  u32 gaps;     // It comes out as the distance to the next row that is kept, or to the end.
};

WARPMILL_INLINE constexpr int CountBits(u32 bits) {
  return bits == 0 ? 0 : 1 + CountBits(bits & (bits - 1));
}

// Keeps the rows whose last part is true. A partition packs the other rows from the far end of the
// slab, and has two outputs for each part.
template <TilePolicy kPolicy, SelectShape kShape, class Row>
struct Selector {
  static constexpr int kValues = Row::kSize - 1;
  static constexpr int kSlab = kShape.partition ? kPolicy.WarpSize() : kPolicy.PackedSize();
  static constexpr int kStride = kShape.spans ? 2 : 1;
  static constexpr bool kFillsSlab = kShape.partition;
  static constexpr u32 kOfIndex = kShape.indices | kShape.gaps;
  static constexpr int kColumns = kValues + Max(CountBits(kOfIndex) - 1, 0);
  static_assert(kOfIndex == 0 || kSlab <= 1 << 16);
  // How many rows are kept; for gaps, also the index of the last of them.
  using Kept = folds::Sum<u64>;
  using Fold = Conditional<kShape.gaps != 0, folds::Each<Kept, folds::Max<u64>>, Kept>;
  using State = typename Fold::State;

  Slab<Row, kSlab, kValues> slab{DynamicShared<u8>()};
  int count = 0;

  WARPMILL_DEVICE void Pack(const Array<Row, kPolicy.items>& rows, i64 /*first*/, int offset,
                            int /*valid*/) {
    u32 own = 0;
#pragma unroll
    for (const Row& row : rows.items) own += Get<kValues>(row);
    const WarpScan<folds::Sum<u32>> lanes(own);
    int rank = count + int(lanes.Exclusive());
    count += int(lanes.Total());
#pragma unroll
    for (int i = 0; i < kPolicy.items; ++i) {
      const bool keep = Get<kValues>(rows[i]);
      const int place = keep || !kShape.partition ? rank : kSlab - 1 - (offset + i - rank);
      rank += keep;
      if (!keep && !kShape.partition) continue;
      StaticFor<kValues>(
          [&]<int k>(Constant<k>) { slab.template Part<k>()[place] = Get<k>(rows[i]); });
    }
  }

  WARPMILL_DEVICE State Total(i64 first) const {
    if constexpr (kShape.gaps != 0) {
      return MakeTuple(
          u64(count),
          u64(count > 0 ? IndexOf(slab.template Part<kValues - 1>()[count - 1], first) : 0));
    } else {
      return count;
    }
  }

  WARPMILL_DEVICE void Shelve(int at) {
    if (at > 0) slab.Raise(count, at);
    count = 0;
  }

  WARPMILL_DEVICE void Send(const SelectArgs& args, Parcel parcel, State before) const {
    const i64 place = KeptIn(before);
    StaticFor<kColumns>([&]<int k>(Constant<k>) {
      constexpr int kSlot = kShape.partition ? 2 * k : k;
      constexpr int kPart =
          (kOfIndex >> k & 1) != 0 ? kValues - 1 : k - CountBits(kOfIndex % (1U << k));
      const auto* packed = slab.template Part<kPart>() + parcel.at;
      if constexpr ((kShape.gaps >> k & 1) != 0) {
        SendGaps(packed, parcel, before, args.outputs.As<i64>(kSlot));
      } else {
        constexpr bool kIsIndex = (kShape.indices >> k & 1) != 0;
        using T = Conditional<kIsIndex, i64, TupleElement<kPart, Row>>;
        const auto unpack = [&](int i) -> T {
          if constexpr (kIsIndex) return IndexOf(packed[i], parcel.first);
          else return packed[i];
        };
        T* kept = args.outputs.As<T>(kSlot) + Sent(place);
        if constexpr (kIsIndex || kShape.spans) {
          WarpTabulate(kept, Sent(parcel.count - Skipped(place)),
                       [&](int i) { return unpack(Skipped(place) + i * kStride); });
        } else {
          WarpCopy(kept, packed, parcel.count);
        }
        if constexpr (kShape.partition) {
          WarpTabulate(args.outputs.As<T>(kSlot + 1) + parcel.first - place,
                       args.parts.RowsFrom(parcel.first) - parcel.count,
                       [&](int i) { return unpack(kSlab - 1 - i); });
        }
      }
    });
  }

  WARPMILL_DEVICE static void Finish(const SelectArgs& args, State all) {
    *args.count = KeptIn(all);
    if constexpr (kShape.gaps != 0) {
      for (int k = 0; k < kColumns; ++k) {
        if ((kShape.gaps >> k & 1) != 0) CloseGap(all, args.parts.length, args.outputs.As<i64>(k));
      }
    }
  }

 private:
  // How many of so many kept rows come out, if the first does.
  template <class Count>
  WARPMILL_DEVICE static Count Sent(Count kept) {
    return kShape.spans ? (kept + 1) >> 1 : kept;
  }
  // How many kept rows from this place on come before one that comes out.
  WARPMILL_DEVICE static int Skipped(i64 place) { return int(place & (kStride - 1)); }

  // Writes the gap, if there is one, from the last row before `index`.
  WARPMILL_DEVICE static void CloseGap(State before, i64 index, i64* gaps) {
    const i64 last = KeptIn(before) - 1;
    if (last < 0 || Skipped(last) != 0) return;
    gaps[Sent(last)] = index - i64(Get<1>(before)) + kShape.spans;
  }

  // A gap is told by the row at which it ends.
  WARPMILL_DEVICE static void SendGaps(const u16* indices, Parcel parcel, State before, i64* gaps) {
    if (Lane() == 0 && parcel.count > 0) CloseGap(before, IndexOf(indices[0], parcel.first), gaps);
    const i64 place = KeptIn(before);
    indices += Skipped(place);
    WarpTabulate(gaps + Sent(place), Sent(parcel.count - Skipped(place) - 1), [&](int i) -> i64 {
      return u16(indices[i * kStride + 1] - indices[i * kStride]) + kShape.spans;
    });
  }

  WARPMILL_DEVICE static i64 KeptIn(State state) {
    if constexpr (kShape.gaps != 0) return i64(Get<0>(state));
    else return i64(state);
  }

  WARPMILL_DEVICE static i64 IndexOf(u16 low_bits, i64 first) {
    return first + u16(low_bits - first);
  }
};

template <TilePolicy kPolicy, SelectShape kShape, class SourceType>
WARPMILL_DEVICE void DeviceSelect(const SourceType& source, const SelectArgs& args) {
  PackingPass<kPolicy, Selector<kPolicy, kShape, RowOf<SourceType>>>::Run(source, args);
}

}  // namespace warpmill::kernels
