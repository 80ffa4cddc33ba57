#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "tests/bench/data.h"

namespace warpmill::bench {
namespace {

constexpr int kBlocks = 2048;
constexpr int kThreads = 256;

template <class Body>
__device__ void ForEachIndex(int length, Body body) {
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < length;
       i += int64_t{kBlocks} * kThreads) {
    body(i);
  }
}

cudaError_t Finish() {
  const cudaError_t launch = cudaGetLastError();
  return launch != cudaSuccess ? launch : cudaStreamSynchronize(nullptr);
}

// SplitMix64's bijection.
__device__ uint64_t Scatter(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// The random numbers of one element.
class Random {
 public:
  __device__ Random(uint64_t seed, int64_t index) : state_(Scatter(Scatter(seed) + index)) {}

  __device__ uint64_t Bits() { return Scatter(state_++); }
  // In (0, 1).
  __device__ double Unit() { return (double(Bits() >> 12) + 0.5) * 0x1p-52; }
  __device__ double Normal() { return normcdfinv(Unit()); }

  __device__ uint64_t SkewedId() { return uint64_t(pow(Unit(), 4.0) * 0x1p24); }

  // Devroye's rejection method, for the exponent 1.2.
  __device__ uint64_t ZipfRank() {
    constexpr double kTail = 0.2;
    const double peak = exp2(kTail);
    while (true) {
      const double rank = floor(pow(Unit(), -1 / kTail));
      const double step = expm1(kTail * log1p(1 / rank));
      if (rank < 0x1p63 && Unit() * rank * step / (peak - 1) <= (1 + step) / peak) {
        return uint64_t(rank);
      }
    }
  }

  __device__ uint64_t Timestamp() {
    constexpr uint64_t kSecond = 1'000'000'000;
    constexpr uint64_t kStart = 1'700'000'000 * kSecond;
    constexpr uint64_t kWeek = kSecond * 7 * 24 * 3600;
    return Unit() < 0.001 ? 0 : kStart + __umul64hi(Bits(), kWeek);
  }

  // A position in the `index`th of `count` equal parts of the 64-bit range.
  __device__ uint64_t Within(int64_t index, int count) {
    const uint64_t part = ~uint64_t{0} / count;
    return index * part + __umul64hi(Bits(), part);
  }

 private:
  uint64_t state_;
};

// The finite value that has the highest of these bits.
template <class T>
__device__ T FromBits(uint64_t bits) {
  bits >>= 64 - 8 * sizeof(T);
  T value;
  memcpy(&value, &bits, sizeof value);
  if constexpr (std::is_floating_point_v<T>) return isfinite(value) ? value : T(1);
  else return value;
}

template <class T>
__device__ T OfAnyMagnitude(Random& random) {
  const T any = FromBits<T>(random.Bits());
  if constexpr (std::is_floating_point_v<T>) return any;
  else return T(any >> random.Bits() % (8 * sizeof(T)));
}

template <class T>
__device__ T ScaleDown(T value, int bits) {
  if constexpr (std::is_integral_v<T>) {
    const uint64_t rank = uint64_t(value) - uint64_t(Quantile<T>(0));
    if (bits != 0) return T(rank << (64 - 8 * sizeof(T)) >> (64 - bits));
  }
  return value;
}

template <class T>
__device__ T Draw(Distribution distribution, Random random, int64_t index, int length) {
  const T constant = Quantile<T>(Scatter(0));
  switch (distribution.shape) {
    case Distribution::kUniform:
      return Quantile<T>(random.Bits());
    case Distribution::kSorted:
      return Quantile<T>(random.Within(index, length));
    case Distribution::kReversed:
      return Quantile<T>(random.Within(length - 1 - index, length));
    case Distribution::kConstant:
      return constant;
    case Distribution::kGroups:
      return Quantile<T>(Scatter(random.Bits() % distribution.bound));
    case Distribution::kRuns: {
      // Each run starts early, by less than a quarter of the mean length.
      const uint64_t mean = distribution.bound;
      const uint64_t lead = Scatter(index / mean) % ((mean - 1) / 4 + 1);
      return Quantile<T>(Scatter((index + lead) / mean));
    }
    case Distribution::kHalfConstant:
      return random.Unit() < 0.5 ? constant : Quantile<T>(random.Bits());
    case Distribution::kZipf:
      return Quantile<T>(Scatter(random.ZipfRank()));
    case Distribution::kBelow:
      return T(__umul64hi(random.Bits(), distribution.bound));
    case Distribution::kNormal:
      return T(random.Normal());
    case Distribution::kLognormal:
      return T(exp(2 * random.Normal()));
    case Distribution::kTimestamps:
      return T(random.Timestamp());
    case Distribution::kClustered: {
      const uint64_t high = random.SkewedId();
      return T(high << 32 | random.SkewedId());
    }
    case Distribution::kIndices:
      return T(index);
    case Distribution::kNearlySorted:
      return Quantile<T>(random.Unit() < 0.01 ? random.Bits() : random.Within(index, length));
    case Distribution::kOrganPipe:
      return Quantile<T>(random.Within(2 * min(index, length - 1 - index), length));
    case Distribution::kPeriodic:
      return Quantile<T>(index % distribution.bound * (~uint64_t{0} / distribution.bound));
    case Distribution::kOutliers: {
      const int fixed_bits = random.Unit() < 0.001 ? 0 : 3 * sizeof(T);
      return FromBits<T>(Scatter(0) ^ random.Bits() >> fixed_bits);
    }
    case Distribution::kClusters: {
      const uint64_t centre = Scatter(random.Bits() % distribution.bound);
      return FromBits<T>(centre ^ random.Bits() >> 4 * sizeof(T));
    }
    case Distribution::kMagnitudes:
      return OfAnyMagnitude<T>(random);
    case Distribution::kSparseBits: {
      uint64_t bits = random.Bits();
      for (int i = 0; i < 2; ++i) bits &= random.Bits();
      return FromBits<T>(bits);
    }
  }
  __builtin_unreachable();
}

template <class T>
__global__ void GenerateKernel(Distribution distribution, uint64_t seed, T* out, int length) {
  ForEachIndex(length, [&](int64_t i) {
    out[i] = ScaleDown(Draw<T>(distribution, Random(seed, i), i, length), distribution.bits);
  });
}

__global__ void WidenKernel(const int32_t* from, int64_t* to, int length) {
  ForEachIndex(length, [&](int64_t i) { to[i] = from[i]; });
}

template <class T>
__global__ void ReverseKernel(T* elements, int length) {
  ForEachIndex(length / 2, [&](int64_t i) {
    const T early = elements[i];
    elements[i] = elements[length - 1 - i];
    elements[length - 1 - i] = early;
  });
}

template <class T>
__device__ bool Agree(T actual, T expected, int terms) {
  if constexpr (std::is_floating_point_v<T>) {
    if (terms != 0) {
      // Terms of both signs cancel, and leave the error of partial sums as large as sqrt(terms).
      constexpr double kRounding = std::is_same_v<T, float> ? 0x1p-22 : 0;
      const double size = fabs(double{expected});
      const double slack = kRounding * size + 1e-10 * (size + sqrt(double(terms)));
      return fabs(double{actual} - double{expected}) <= slack;
    }
  }
  return actual == expected;
}

template <class T>
__global__ void CompareKernel(const T* actual, const T* expected, int length, int terms,
                              Differences* total) {
  uint32_t count = 0;
  ForEachIndex(length, [&](int64_t i) {
    if (!Agree(actual[i], expected[i], terms) && count++ == 0)
      atomicMin(&total->first, uint32_t(i));
  });
  if (count != 0) atomicAdd(&total->count, count);
}

}  // namespace

cudaError_t Generate(Distribution distribution, uint64_t seed, Column column) {
  VisitType(column.type, [&]<class T>() {
    GenerateKernel<<<kBlocks, kThreads>>>(distribution, seed, column.as<T>(), column.length);
  });
  return Finish();
}

cudaError_t Widen(Column from, Column to) {
  WidenKernel<<<kBlocks, kThreads>>>(from.as<int32_t>(), to.as<int64_t>(), from.length);
  return Finish();
}

cudaError_t Reverse(Column column) {
  VisitType(column.type, [&]<class T>() {
    ReverseKernel<<<kBlocks, kThreads>>>(column.as<T>(), column.length);
  });
  return Finish();
}

cudaError_t Compare(Column actual, Column expected, int terms, Differences* total) {
  VisitType(actual.type, [&]<class T>() {
    CompareKernel<<<kBlocks, kThreads>>>(actual.as<T>(), expected.as<T>(), actual.length, terms,
                                         total);
  });
  return Finish();
}

}  // namespace warpmill::bench
