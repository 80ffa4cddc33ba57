// What each element-wise function means, on both backends. Every function is total: where NumPy's
// answer is an error, the function gives 0 and its caller checks the arguments.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

#include "kernels/core/key_order.h"
#include "kernels/core/types.h"

namespace warpmill::kernels::functions {

template <class T>
concept Number = Integer<T> || NativeFloat<T>;
template <class T>
concept Bitwise = Integer<T> || kSame<T, bool>;

// The type in which arithmetic on T wraps, with no promotion to a signed int.
template <class T>
using Wrapping = Conditional<Integer<T>, Conditional<sizeof(T) == 8, u64, u32>, T>;

struct Add {
  template <Number T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    return T(Wrapping<T>(a) + Wrapping<T>(b));
  }
};

struct Subtract {
  template <Number T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    return T(Wrapping<T>(a) - Wrapping<T>(b));
  }
};

struct Multiply {
  template <Number T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    return T(Wrapping<T>(a) * Wrapping<T>(b));
  }
};

struct Divide {
  template <NativeFloat T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    return a / b;
  }
};

struct Negative {
  template <Number T>
  WARPMILL_INLINE T operator()(T a) const {
    return T(-Wrapping<T>(a));
  }
};

struct Abs {
  template <Number T>
  WARPMILL_INLINE T operator()(T a) const {
    if constexpr (Float<T>) return fabs(a);
    else return a > 0 ? a : Negative{}(a);
  }
};

// Whether a truncated division that left this remainder came out one above the floor.
template <Number T>
WARPMILL_INLINE bool Overshot(T remainder, T divisor) {
  if constexpr (Unsigned<T>) return false;
  else return remainder != 0 && (remainder < 0) != (divisor < 0);
}

struct FloorDivide {
  template <Integer T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    if (b == 0) return 0;
    if (Signed<T> && b == T(-1)) return Negative{}(a);
    return T(a / b - Overshot(T(a % b), b));
  }
  // The quotient that belongs to the exact remainder, which floor(a / b) is not.
  template <NativeFloat T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    if (b == 0) return a / b;
    const T remainder = fmod(a, b);
    const T quotient = (a - remainder) / b - T(Overshot(remainder, b));
    if (quotient == 0) return copysign(T(0), a / b);
    const T whole = floor(quotient);
    return quotient - whole > T(0.5) ? whole + 1 : whole;
  }
};

struct Remainder {
  template <Integer T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    if (b == 0 || (Signed<T> && b == T(-1))) return 0;
    const auto remainder = T(a % b);
    return Overshot(remainder, b) ? T(remainder + b) : remainder;
  }
  template <NativeFloat T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    const T remainder = fmod(a, b);
    if (remainder == 0) return copysign(T(0), b);
    return Overshot(remainder, b) ? remainder + b : remainder;
  }
};

// Which of two elements an extreme prefers. Neither of two equals beats the other, and a NaN beats
// every number unless NaNs are skipped, when every number beats it.
template <bool kHighest, bool kSkipNan = false>
struct Beats {
  template <Element T>
  WARPMILL_INLINE bool operator()(T challenger, T holder) const {
    const bool holds =
        kHighest ? Widen(challenger) <= Widen(holder) : Widen(challenger) >= Widen(holder);
    return !holds && !IsNan(kSkipNan ? challenger : holder);
  }
};

template <bool kHighest>
struct Extreme {
  template <Element T>
  WARPMILL_INLINE T operator()(T a, T b) const {
    const bool beats = Beats<kHighest>{}(b, a);
#ifdef __CUDA_ARCH__
    // The assembler would turn a plain choice into an instruction that makes up its own NaN.
    if constexpr (kSame<T, float>) {
      return BitCast<T>(__byte_perm(BitCast<u32>(a), BitCast<u32>(b), beats ? 0x7654 : 0x3210));
    }
#endif
    return beats ? b : a;
  }
};
using Minimum = Extreme<false>;
using Maximum = Extreme<true>;

#define WARPMILL_FLOAT_FUNCTION(Name, function) \
  struct Name {                                 \
    template <NativeFloat T>                    \
    WARPMILL_INLINE T operator()(T a) const {   \
      return function(a);                       \
    }                                           \
  }
WARPMILL_FLOAT_FUNCTION(Floor, floor);
WARPMILL_FLOAT_FUNCTION(Ceil, ceil);
WARPMILL_FLOAT_FUNCTION(Sqrt, sqrt);
WARPMILL_FLOAT_FUNCTION(Exp, exp);
WARPMILL_FLOAT_FUNCTION(Log, log);
#undef WARPMILL_FLOAT_FUNCTION

#define WARPMILL_COMPARISON(Name, op)                 \
  struct Name {                                       \
    template <Element T>                              \
    WARPMILL_INLINE bool operator()(T a, T b) const { \
      return Widen(a) op Widen(b);                    \
    }                                                 \
  }
WARPMILL_COMPARISON(Equal, ==);
WARPMILL_COMPARISON(NotEqual, !=);
WARPMILL_COMPARISON(Less, <);
WARPMILL_COMPARISON(LessEqual, <=);
#undef WARPMILL_COMPARISON

#define WARPMILL_BITWISE(Name, op)                 \
  struct Name {                                    \
    template <Bitwise T>                           \
    WARPMILL_INLINE T operator()(T a, T b) const { \
      return T(a op b);                            \
    }                                              \
  }
WARPMILL_BITWISE(And, &);
WARPMILL_BITWISE(Or, |);
WARPMILL_BITWISE(Xor, ^);
#undef WARPMILL_BITWISE

struct Not {
  template <Bitwise T>
  WARPMILL_INLINE T operator()(T a) const {
    return T(a ^ T(-1));
  }
};

struct ShiftLeft {
  template <Integer T>
  WARPMILL_INLINE T operator()(T a, T count) const {
    return BitsOf<T>(count) < 8 * sizeof(T) ? T(Wrapping<T>(a) << count) : T(0);
  }
};

struct ShiftRight {
  template <Integer T>
  WARPMILL_INLINE T operator()(T a, T count) const {
    constexpr int kBits = 8 * sizeof(T);
    return BitsOf<T>(count) < kBits ? T(a >> count) : T(a >> (kBits - 1) >> 1);
  }
};

// Unsigned bits that order as a sort does its keys. For an integer, the code of a code is the key.
template <bool kDescending, bool kTied>
struct SortCode {
  template <class T>
    requires Integer<T> || Float<T>
  WARPMILL_INLINE BitsOf<T> operator()(T key) const {
    const KeyOrderOf<T> order(OrderSpec::Of<T>(kDescending));
    const auto bits = BitCast<BitsOf<T>>(key);
    return kTied ? order.EncodeTied(bits) : order.Encode(bits);
  }
};
using Ascending = SortCode<false, false>;
using Descending = SortCode<true, false>;
using TiedAscending = SortCode<false, true>;
using TiedDescending = SortCode<true, true>;

// How many of `count` sorted elements come before `value`; with `kRight`, or tie with it.
template <bool kRight, class T>
WARPMILL_INLINE i64 Search(const T* sorted, i64 count, T value) {
  const auto code = TiedAscending{}(value);
  return PartitionPoint(count, [&](i64 i) {
    const auto other = TiedAscending{}(sorted[i]);
    return kRight ? other <= code : other < code;
  });
}

struct Mix {
  template <OneOf<u64> T>
  WARPMILL_INLINE T operator()(T a) const {
    return Scramble(a);
  }
};

struct Where {
  template <Element T>
  WARPMILL_INLINE T operator()(bool condition, T a, T b) const {
    return condition ? a : b;
  }
};

}  // namespace warpmill::kernels::functions
