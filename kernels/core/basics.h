// The little of the standard library that kernels need. NVRTC has none, and each libcu++ header
// would add more to a compilation than most kernels take.
#pragma once

#ifdef __CUDACC__
#define WARPMILL_INLINE __host__ __device__ __forceinline__
#define WARPMILL_DEVICE __device__ __forceinline__
#else
#define WARPMILL_INLINE [[gnu::always_inline]] inline
#endif

#ifdef __CUDA_ARCH__
#define WARPMILL_UNROLL _Pragma("unroll")
#else
#define WARPMILL_UNROLL
#endif

namespace warpmill::kernels {

// The same types as those of <cstdint> on 64-bit Linux.
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
static_assert(sizeof(i64) == 8);

inline constexpr int kWarpSize = 32;

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T, class... Choices>
concept OneOf = (kSame<T, Choices> || ...);

template <bool kCondition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};
template <bool kCondition, class Then, class Else>
using Conditional = typename Choose<kCondition, Then, Else>::Type;

template <int kBytes>
using UnsignedOfWidth =
    Conditional<kBytes == 1, u8, Conditional<kBytes == 2, u16, Conditional<kBytes == 4, u32, u64>>>;

// The unsigned integer as wide as T.
template <class T>
using BitsOf = UnsignedOfWidth<sizeof(T)>;

template <class To, class From>
WARPMILL_INLINE constexpr To BitCast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
WARPMILL_INLINE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WARPMILL_INLINE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
WARPMILL_INLINE constexpr T Clamp(T value, T low, T high) {
  return Max(low, Min(value, high));
}

template <class T>
WARPMILL_INLINE constexpr T CeilDiv(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <class T>
WARPMILL_INLINE constexpr T RoundUp(T value, T multiple) {
  return CeilDiv(value, multiple) * multiple;
}

// The first index below `count` at which `before` is false, or `count`. It stays in range even if
// the indices are not partitioned.
template <class Index, class Predicate>
WARPMILL_INLINE constexpr Index PartitionPoint(Index count, Predicate before) {
  Index first = 0;
  while (count > 0) {
    const Index half = count / 2;
    const bool go_right = before(first + half);
    first += go_right ? half + 1 : 0;
    count = go_right ? count - half - 1 : half;
  }
  return first;
}

inline constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;

// SplitMix64: a bijection that scatters consecutive integers.
WARPMILL_INLINE constexpr u64 Scramble(u64 x) {
  x += kGoldenRatio;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace warpmill::kernels
