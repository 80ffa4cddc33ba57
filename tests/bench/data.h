// Makes, rearranges and compares columns, on the device's default stream. Each call waits for it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <limits>
#include <type_traits>

#include "tests/bench/column.h"

namespace warpmill::bench {

struct Distribution {
  enum Shape : uint8_t {
    kUniform,       // Over the whole range of an integer type, or over [0, 1).
    kSorted,        // Uniform, ascending.
    kReversed,      // Uniform, descending.
    kConstant,      // One value.
    kGroups,        // `bound` scattered values.
    kRuns,          // Runs of uniform values, of about `bound` elements each.
    kHalfConstant,  // One value at a random half of the places, and uniform at the others.
    kZipf,          // Exponent 1.2, over scattered ids.
    kBelow,         // Whole numbers in [0, bound).
    kNormal,
    kLognormal,     // exp(2 * normal)
    kTimestamps,    // Nanoseconds across one week, with 0.1% zeros.
    kClustered,     // Two skewed 24-bit ids, in the high and the low half of a word.
    kIndices,       // 0, 1, 2, ...
    kNearlySorted,  // Ascending, but for a uniform 1%.
    kOrganPipe,     // Ascending to the middle, and then descending.
    kPeriodic,      // The same `bound` ascending values, over and over.

    // These are patterns of bits, so as floats they have all magnitudes and both signs.
    kOutliers,  // One narrow band, but for 0.1% that lie anywhere.
    kClusters,  // `bound` clusters far apart, within which only the lower half of the bits varies.
    kMagnitudes,  // Every exponent, or every number of significant bits, is as likely.
    kSparseBits,  // Each bit is set one time in eight, which makes clusters at every scale.
  };

  Shape shape = kUniform;
  uint64_t bound = 0;
  // If not zero, integers are then scaled down from their type's range to [0, 2^bits).
  int bits = 0;
};

// The value that has `position` / 2^64 of the uniform distribution below it.
template <class T>
__host__ __device__ constexpr T Quantile(uint64_t position) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr int kDigits = std::numeric_limits<T>::digits;
    return T(position >> (64 - kDigits)) / T(uint64_t{1} << kDigits);
  } else {
    constexpr uint64_t kFlip = uint64_t{std::is_signed_v<T>} << 63;
    return T((position ^ kFlip) >> (64 - 8 * sizeof(T)));
  }
}

cudaError_t Generate(Distribution distribution, uint64_t seed, Column column);

// From int32 to int64, between columns of one length.
cudaError_t Widen(Column from, Column to);

cudaError_t Reverse(Column column);

struct Differences {
  uint32_t count = 0;
  uint32_t first = std::numeric_limits<uint32_t>::max();
};

// Adds to `total`, in device memory, the differences of two columns of one type and length. If
// `terms` is not zero, floats are sums of up to that many terms, and may differ by what the order
// of adding in float64 and one last rounding can explain.
cudaError_t Compare(Column actual, Column expected, int terms, Differences* total);

}  // namespace warpmill::bench
