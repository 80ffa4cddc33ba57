// The element types, their limits, and the conversions between them.
#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// The 16-bit floats are for storage: arithmetic and comparison widen them to float.
struct Float16 {
  u16 bits;
};
struct BFloat16 {
  u16 bits;
};

template <class T>
concept Signed = OneOf<T, i8, i16, i32, i64>;
template <class T>
concept Unsigned = OneOf<T, u8, u16, u32, u64>;
template <class T>
concept Integer = Signed<T> || Unsigned<T>;
template <class T>
concept ShortFloat = OneOf<T, Float16, BFloat16>;
template <class T>
concept NativeFloat = OneOf<T, float, double>;
template <class T>
concept Float = ShortFloat<T> || NativeFloat<T>;
template <class T>
concept Element = kSame<T, bool> || Integer<T> || Float<T>;

template <class T>
inline constexpr BitsOf<T> kSignBit = BitsOf<T>(BitsOf<T>{1} << (8 * sizeof(T) - 1));

template <Float T>
inline constexpr BitsOf<T> kInfinityBits = BitsOf<T>(kSame<T, Float16>    ? 0x7c00
                                                     : kSame<T, BFloat16> ? 0x7f80
                                                     : kSame<T, float>    ? 0x7f80'0000
                                                                          : 0x7ff0'0000'0000'0000);

// The value that no other exceeds: infinity for a float.
template <Element T>
WARPMILL_INLINE constexpr T Highest() {
  if constexpr (Float<T>) return BitCast<T>(BitsOf<T>{kInfinityBits<T>});
  else if constexpr (Signed<T>) return T(kSignBit<T> - 1);
  else return T(-1);
}

template <Element T>
WARPMILL_INLINE constexpr T Lowest() {
  if constexpr (Float<T>) return BitCast<T>(BitsOf<T>(kSignBit<T> | kInfinityBits<T>));
  else if constexpr (Signed<T>) return T(kSignBit<T>);
  else return T(0);
}

template <Float T>
WARPMILL_INLINE constexpr T QuietNan() {
  return BitCast<T>(BitsOf<T>(kInfinityBits<T> | kInfinityBits<T> >> 1));
}

// The same value, in a type that has arithmetic.
template <Element T>
WARPMILL_INLINE auto Widen(T x) {
  if constexpr (kSame<T, BFloat16>) {
    return BitCast<float>(u32{x.bits} << 16);
  } else if constexpr (kSame<T, Float16>) {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
#else
    // Scaling by the difference of the exponent biases also normalises subnormals.
    const u32 magnitude = u32{x.bits & 0x7fffU} << 13;
    const u32 finite = BitCast<u32>(BitCast<float>(magnitude) * 0x1p112F);
    const u32 wide = magnitude >= 0x7c00U << 13 ? magnitude | 0x7f80'0000U : finite;
    return BitCast<float>(wide | u32{x.bits & 0x8000U} << 16);
#endif
  } else {
    return x;
  }
}

template <Element T>
WARPMILL_INLINE bool IsNan(T x) {
  if constexpr (Float<T>) return Widen(x) != Widen(x);
  else return false;
}

// Rounds to nearest, ties to even.
template <ShortFloat T>
WARPMILL_INLINE T Narrow(float x) {
  if (IsNan(x)) return QuietNan<T>();
  if constexpr (kSame<T, BFloat16>) {
    const u32 bits = BitCast<u32>(x);
    return {u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else {
#ifdef __CUDA_ARCH__
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return {bits};
#else
    return BitCast<T>(_Float16(x));
#endif
  }
}

// Rounds once: the step through float rounds to odd, which never creates a tie.
template <ShortFloat T>
WARPMILL_INLINE T Narrow(double x) {
  const auto nearest = float(x);
  if (nearest == x || IsNan(x)) return Narrow<T>(nearest);
  const bool away_from_zero = (nearest > x) == (x > 0);
  return Narrow<T>(BitCast<float>((BitCast<u32>(nearest) - away_from_zero) | 1));
}

// NumPy's `astype`: integers wrap, and floats round to nearest, or towards zero on their way to an
// integer. A float that the integer cannot hold gives 0.
template <Element To, Element From>
WARPMILL_INLINE To Convert(From from) {
  if constexpr (kSame<To, From>) {
    return from;
  } else if constexpr (ShortFloat<From>) {
    return Convert<To>(Widen(from));
  } else if constexpr (ShortFloat<To>) {
    if constexpr (Integer<From> && sizeof(From) == 8) {
      // Bits that a double would round away are kept as one sticky bit.
      const bool inexact = (from > 0 ? from : ~from) >> 53 != 0;
      if (inexact && (from & 0x7ff) != 0) from = (from & ~From{0x7ff}) | 0x800;
    }
    using Exact = Conditional<kSame<From, float> || sizeof(From) <= 2, float, double>;
    return Narrow<To>(Exact(from));
  } else if constexpr (Float<From> && Integer<To>) {
    constexpr auto kLow = From(Lowest<To>());
    constexpr From kPast = From(Highest<To>() >> 1) * 2 + 2;
    return (from >= kLow || from > kLow - 1) && from < kPast ? To(from) : To(0);
  } else {
    return To(from);
  }
}

}  // namespace warpmill::kernels
