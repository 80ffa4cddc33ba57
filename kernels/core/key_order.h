// The order of a sort, as a map from a key's bits to an unsigned code. The type and the direction
// are values, so that one instantiation serves all keys of a width and kind.
#pragma once

#include "kernels/core/types.h"

namespace warpmill::kernels {

// A sort ranks its keys by digits of this size.
inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;

struct OrderSpec {
  u64 flip;      // The bits to invert: in an integer, to get its code; in a float, to negate it.
  u64 infinity;  // The bits of a float's infinity; 0 for an integer.

  template <Element T>
  WARPMILL_INLINE static constexpr OrderSpec Of(bool descending) {
    if constexpr (Float<T>) return {descending ? u64{kSignBit<T>} : 0, kInfinityBits<T>};
    else return {(Signed<T> ? u64{kSignBit<T>} : 0) ^ (descending ? ~u64{0} : 0), 0};
  }
};

// Encode() is a bijection. Floats run from one infinity to the other, with -0 below +0, and then
// come the NaNs in the order of their bits.
template <Unsigned BitsType, bool kIsFloat>
class KeyOrder {
 public:
  using Bits = BitsType;
  static constexpr bool kFloat = kIsFloat;

  WARPMILL_INLINE explicit KeyOrder(OrderSpec spec)
      : flip_(Bits(spec.flip)), infinity_(Bits(spec.infinity)) {}

  WARPMILL_INLINE Bits Encode(Bits key) const {
    if constexpr (!kFloat) return key ^ flip_;
    const auto magnitude = Bits(key & ~kSign);
    if (magnitude > infinity_) return key & kSign ? key : Bits(zero() + magnitude);
    return Bits(zero() + ((key ^ flip_) & kSign ? ~magnitude : magnitude));
  }

  WARPMILL_INLINE Bits Decode(Bits code) const {
    if constexpr (!kFloat) return code ^ flip_;
    const auto distance = Bits(code - zero());
    if (code >= first_nan()) return distance & kSign ? code : distance;
    return Bits((code < zero() ? ~distance | kSign : distance) ^ flip_);
  }

  // The code for a stable sort, in which both zeros tie and so do all NaNs.
  WARPMILL_INLINE Bits EncodeTied(Bits key) const {
    if constexpr (!kFloat) return Encode(key);
    const auto magnitude = Bits(key & ~kSign);
    const bool is_below = ((key ^ flip_) & kSign) != 0 && magnitude != 0;
    const auto code = Bits(zero() + (is_below ? ~magnitude : magnitude));
    return magnitude > infinity_ ? first_nan() : code;
  }

 private:
  static constexpr Bits kSign = kSignBit<Bits>;

  // The code of the later zero.
  WARPMILL_INLINE Bits zero() const { return Bits(infinity_ + 1); }
  WARPMILL_INLINE Bits first_nan() const { return Bits(2 * zero()); }

  Bits flip_;
  Bits infinity_;
};

template <Element T>
using KeyOrderOf = KeyOrder<BitsOf<T>, Float<T>>;

}  // namespace warpmill::kernels
