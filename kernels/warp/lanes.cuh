// Exchanges between the lanes of a warp. In this layer, all 32 lanes call each function together,
// and blocks have one dimension.
#pragma once

#include "kernels/core/basics.h"
#include "kernels/core/containers.h"

namespace warpmill::kernels {

inline constexpr u32 kAllLanes = ~0U;

WARPMILL_DEVICE int Lane() { return int(threadIdx.x % kWarpSize); }
WARPMILL_DEVICE int Warp() { return int(threadIdx.x / kWarpSize); }
WARPMILL_DEVICE u32 EarlierLanes() { return (1U << Lane()) - 1; }

WARPMILL_DEVICE int LeadingZeros(u32 bits) { return __clz(int(bits)); }
WARPMILL_DEVICE int LeadingZeros(u64 bits) { return __clzll(i64(bits)); }

// Any trivially copyable value, as the 32-bit words that the hardware moves.
template <class T>
using Words = Array<u32, CeilDiv<int>(sizeof(T), 4)>;

template <class T>
WARPMILL_DEVICE Words<T> ToWords(const T& value) {
  Words<T> words{};
  memcpy(&words, &value, sizeof(T));
  return words;
}

template <class T>
WARPMILL_DEVICE T FromWords(const Words<T>& words) {
  T value;
  memcpy(&value, &words, sizeof(T));
  return value;
}

template <class T, class Move>
WARPMILL_DEVICE T ShuffleWords(const T& value, Move move) {
  Words<T> words = ToWords(value);
#pragma unroll
  for (u32& word : words.items) word = move(word);
  return FromWords<T>(words);
}

template <class T>
WARPMILL_DEVICE T Shuffle(const T& value, int lane) {
  return ShuffleWords(value, [&](u32 word) { return __shfl_sync(kAllLanes, word, lane); });
}

// The first `distance` lanes keep their own values.
template <class T>
WARPMILL_DEVICE T ShuffleUp(const T& value, int distance) {
  return ShuffleWords(value, [&](u32 word) { return __shfl_up_sync(kAllLanes, word, distance); });
}

template <class T>
WARPMILL_DEVICE T ShuffleXor(const T& value, int mask) {
  return ShuffleWords(value, [&](u32 word) { return __shfl_xor_sync(kAllLanes, word, mask); });
}

}  // namespace warpmill::kernels
