// The policy for the sort kernels.
#pragma once

#include "kernels/tuning/architecture.h"

namespace warpmill::kernels {

struct SortShape {
  int key_bytes;
  int payload_bytes;  // 0 for none. With a payload the sort is stable.
  bool float_keys = false;
  bool indices = false;  // The payload starts as each key's index, and ends as INT64.

  WARPMILL_INLINE constexpr bool stable() const { return payload_bytes > 0; }
  // Narrow keys have a bucket for each value, so no bucket needs sorting.
  WARPMILL_INLINE constexpr bool narrow() const { return key_bytes <= 2; }
  // Keys that tie are then the same, and can be made from their code.
  WARPMILL_INLINE constexpr bool has_counting() const { return !stable(); }
  // For these, a pass for each byte is few enough to fall back on.
  WARPMILL_INLINE constexpr bool has_radix() const { return key_bytes == 4; }
  // Keys and payload take turns in one staging area.
  WARPMILL_INLINE constexpr int staged_bytes() const { return Max(key_bytes, payload_bytes); }
};

struct SortPolicy {
  int threads;       // Of a block that splits or finishes.
  int split_blocks;  // How many should be resident on a multiprocessor.
  int split_items;   // A multiple of 4.
  int finish_blocks;
  int finish_items;    // Even.
  int finish_bins;     // For each thread; a multiple of 4.
  int fill_percent;    // How full the first level aims to make a bucket.
  int ahead;           // A block prefetches for the one this many places later.
  int longest_merged;  // A longer array is split into buckets.
  int radix_percent;   // How much longer a radix sort takes than buckets that are even.

  WARPMILL_INLINE constexpr int TileSize() const { return threads * split_items; }
  // The most keys that one block can finish.
  WARPMILL_INLINE constexpr int Capacity() const { return threads * finish_items; }
  WARPMILL_INLINE constexpr int BucketSize() const { return Capacity() * fill_percent / 100; }

  // For finishing short segments, which would leave most of a whole block idle.
  WARPMILL_INLINE constexpr SortPolicy Small() const {
    SortPolicy small = *this;
    small.threads = 64;
    small.finish_blocks = Min(finish_blocks * threads / small.threads, 16);
    return small;
  }

  // For the runs of an array that is merged, which wait for one block's latency.
  WARPMILL_INLINE constexpr SortPolicy Quick() const {
    SortPolicy quick = Large();
    quick.finish_items = 6;
    return quick;
  }

  // For the buckets of an array too long to have enough of them: one block to a multiprocessor.
  WARPMILL_INLINE constexpr SortPolicy Large() const {
    SortPolicy large = *this;
    large.threads = 2 * threads;
    large.finish_blocks = 1;
    return large;
  }

  // Dynamic shared memory. A radix pass keeps the order even of keys alone.
  WARPMILL_INLINE constexpr int SplitBytes(SortShape shape, bool radix = false) const {
    const int counters = shape.stable() || radix ? threads * 32 : 1024;
    return TileSize() * (shape.staged_bytes() + 1) + counters + 3328;
  }
  WARPMILL_INLINE constexpr int FinishBytes(SortShape shape) const {
    const int code_bytes = shape.stable() ? 8 : Max(shape.key_bytes, 4);
    return Capacity() * code_bytes + threads * finish_bins * 4 + 128;
  }
};

// How the keys are sorted. Only for buckets does the first level go on from the sample.
enum class SortRoute : u32 { kUndecided, kBuckets, kSplitters, kRadix, kCounting };

// For keys of which one share would overfill its bucket, and one share equals many others. Crowded
// keys take a further level, which costs as much to start as some millions of keys do; those that
// differ may take several.
WARPMILL_INLINE constexpr SortRoute RouteFor(SortShape shape, i64 length, float crowded,
                                             float repeated, int radix_percent) {
  constexpr float kByChance = 0.08F;
  const float differing = Max(crowded - repeated, 0.0F);
  if (!shape.has_radix()) {
    // Two levels of splitters are enough for so many.
    return differing > 0.8F && length < 1 << 26 ? SortRoute::kSplitters : SortRoute::kBuckets;
  }
  const float more =
      crowded < kByChance ? 0 : 4e6F / float(length) + 0.7F * crowded + 1.5F * differing;
  return 100 * more >= float(radix_percent) ? SortRoute::kRadix : SortRoute::kBuckets;
}

constexpr SortPolicy SortPolicyFor(Architecture architecture, SortShape shape) {
  const bool roomy = architecture.shared_bytes > 128 << 10;
  const bool wide = shape.staged_bytes() == 8;
  const bool light = roomy && !wide && !shape.stable();
  // Items are what the registers hold without spilling. A thread's finished items are an odd number
  // of 16-byte vectors, which avoids bank conflicts.
  SortPolicy policy{.threads = roomy ? 512 : 256,
                    .split_blocks = light ? 3 : 2,
                    .split_items = wide && shape.stable() ? 12 : 16,
                    .finish_blocks = light ? 3 : 2,
                    .finish_items = wide && shape.key_bytes <= 4 ? 14
                                    : wide || shape.stable()     ? 18
                                                                 : 20,
                    .finish_bins = 12,
                    .fill_percent = light ? 89 : 85,
                    .ahead = 32,
                    .longest_merged = shape.key_bytes == 1                ? 6144
                                      : shape.narrow() && !shape.stable() ? 1 << 16
                                      : shape.key_bytes <= 4              ? 1 << 19
                                                                          : 3 << 19,
                    .radix_percent = shape.stable() ? 30 : 75};
  while (policy.SplitBytes(shape, shape.has_radix()) >
         architecture.SharedBytesEach(policy.split_blocks)) {
    policy.split_items -= 4;
  }
  while (policy.FinishBytes(shape) > architecture.SharedBytesEach(policy.finish_blocks)) {
    policy.finish_items -= 2;
  }
  return policy;
}

}  // namespace warpmill::kernels
