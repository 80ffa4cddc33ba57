// The first level's map from keys to buckets.
#pragma once

#include "kernels/core/types.h"
#include "kernels/device/sort/arguments.h"

namespace warpmill::kernels {

// A key's distance from the pivot as a float, in bits that never decrease along the order. Keys
// that tie get the same bits.
template <SortShape kShape>
class KeyDistance {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using Real = Conditional<sizeof(Key) == 8, double, float>;
  static constexpr u32 kSign = kSignBit<u32>;

 public:
  WARPMILL_DEVICE KeyDistance(OrderSpec order, u64 pivot, double scale, double shift)
      : order_(order), pivot_(Key(pivot)), scale_(Real(scale)), shift_(Real(shift)) {}

  WARPMILL_DEVICE u32 operator()(Key key) const {
    if constexpr (kShape.float_keys) {
      // The minimum sends NaNs to the far end, and the addition turns -0 into +0.
      const auto distance = float(fma(BitCast<Real>(key), scale_, shift_));
      const u32 bits = BitCast<u32>(fminf(distance, Highest<float>()) + 0.0F);
      return bits ^ (u32(i32(bits) >> 31) | kSign);
    } else {
      const Key code = order_.Encode(key);
      const bool below = code < pivot_;
      return BitCast<u32>(float(below ? pivot_ - code : code - pivot_)) ^ (below ? ~kSign : kSign);
    }
  }

  // Chooses the pivot from the codes at 1/8, 1/2 and 7/8 of a sample. Cells are finest near it, so
  // it is zero for keys of many magnitudes, and the median for keys that huddle far from zero.
  WARPMILL_DEVICE static void Choose(OrderSpec spec, Key low, Key median, Key high,
                                     SortCurve& curve) {
    const typename Types::Order order(spec);
    const Key zero = order.Encode(0);
    const double sign = spec.flip != 0 ? -1 : 1;
    const auto signed_distance = [&](Key code) {
      if constexpr (kShape.float_keys) return sign * BitCast<Real>(order.Decode(code));
      else return code < zero ? -double(zero - code) : double(code - zero);
    };
    const double from = signed_distance(low);
    const double to = signed_distance(high);
    const bool huddled = Max(from, -to) > to - from;
    curve.pivot = huddled ? median : zero;

    // Doubles are brought into the range of floats.
    const double pivot = huddled ? signed_distance(median) : 0;
    const double reach = Max(to - pivot, pivot - from);
    const bool scalable = sizeof(Key) == 8 && reach > 0x1p-1000 && reach < 0x1p1000;
    const double scale = scalable ? 1 / BitCast<double>(BitCast<u64>(reach) >> 52 << 52) : 1;
    curve.scale = sign * scale;
    curve.shift = -pivot * scale;
  }

 private:
  typename Types::Order order_;
  Key pivot_;
  Real scale_;
  Real shift_;
};

WARPMILL_DEVICE u32 CellAt(u32 distance) { return distance >> (32 - SortCurve::kCellBits); }

WARPMILL_DEVICE u32 BucketIn(u32 cell, u32 distance, u32 buckets) {
  const u32 position =
      (cell & 0xffff'0000) + __umulhi(cell << 16, distance << SortCurve::kCellBits);
  return __umulhi(position, buckets);
}

// Gives a key's bucket on the first level.
template <SortShape kShape>
class BucketOf {
  using Key = typename SortTypes<kShape>::Key;

 public:
  WARPMILL_DEVICE explicit BucketOf(const SortArgs& args)
      : curve_(*args.tables.curve),
        distance_(args.order, curve_.pivot, curve_.scale, curve_.shift),
        buckets_(args.buckets) {}

  WARPMILL_DEVICE u32 operator()(Key key) const {
    const u32 distance = distance_(key);
    return BucketIn(__ldg(&curve_.cells[CellAt(distance)]), distance, buckets_);
  }

 private:
  const SortCurve& curve_;
  KeyDistance<kShape> distance_;
  u32 buckets_;
};

template <SortShape kShape>
  requires(kShape.narrow())
class BucketOf<kShape> {
  using Types = SortTypes<kShape>;

 public:
  WARPMILL_DEVICE explicit BucketOf(const SortArgs& args) : order_(args.order) {}
  WARPMILL_DEVICE u32 operator()(typename Types::Key key) const { return Types::Code(order_, key); }

 private:
  typename Types::Order order_;
};

}  // namespace warpmill::kernels
