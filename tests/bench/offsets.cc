#include "tests/bench/offsets.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>

namespace warpmill::bench {

std::vector<int32_t> EvenOffsets(int total, int length) {
  std::vector<int32_t> offsets;
  for (int64_t begin = 0; begin < total; begin += length) {
    offsets.push_back(static_cast<int32_t>(begin));
  }
  offsets.push_back(total);
  return offsets;
}

std::vector<int32_t> RandomOffsets(int total, int mean) {
  std::mt19937_64 bits(total);
  std::exponential_distribution<double> gap(1.0 / mean);
  std::vector<int32_t> offsets;
  double cut = 0;
  while (cut < total) {
    offsets.push_back(static_cast<int32_t>(cut));
    cut += gap(bits);
  }
  offsets.push_back(total);
  return offsets;
}

std::vector<int32_t> ZipfOffsets(int total) {
  constexpr int kMeanLength = 64;
  constexpr double kExponent = 1.2;
  std::vector<double> ends(std::max(1, total / kMeanLength));
  for (size_t i = 0; i < ends.size(); ++i)
    ends[i] = std::pow(static_cast<double>(i + 1), -kExponent);
  std::ranges::shuffle(ends, std::mt19937_64(total));
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  std::vector<int32_t> offsets = {0};
  for (const double end : ends) offsets.push_back(static_cast<int32_t>(end / ends.back() * total));
  return offsets;
}

}  // namespace warpmill::bench
