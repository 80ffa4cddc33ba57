#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "tests/reference/operations.h"

namespace warpmill::reference {
namespace {

// Key holds the elements exactly, and compares faster than Real.
template <class Key>
Array ArgSortAs(const Array& keys, bool descending) {
  std::vector<std::pair<Key, uint64_t>> numbers;
  std::vector<uint64_t> nans;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Real key = keys[i];
    if (std::isnan(key)) nans.push_back(i);
    else numbers.emplace_back(static_cast<Key>(key), i);
  }
  std::stable_sort(numbers.begin(), numbers.end(), [descending](const auto& a, const auto& b) {
    return descending ? a.first > b.first : a.first < b.first;
  });
  Array indices{kInt64};
  indices.bits.reserve(keys.size());
  for (const auto& [key, index] : numbers) indices.bits.push_back(index);
  indices.bits.insert(indices.bits.end(), nans.begin(), nans.end());
  return indices;
}

}  // namespace

Array ArgSort(const Array& keys, bool descending) {
  if (keys.type.is_float()) return ArgSortAs<double>(keys, descending);
  if (keys.type == kUint64) return ArgSortAs<uint64_t>(keys, descending);
  return ArgSortAs<int64_t>(keys, descending);
}

Array Take(const Array& values, const Array& indices) {
  return Take(values, Rows(indices.bits.begin(), indices.bits.end()));
}

bool Precedes(Real a, Real b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

Array BreakTies(Array sorted, bool descending) {
  const Type type = sorted.type;
  if (!type.is_float()) return sorted;
  const auto is_nan = [&](uint64_t bits) { return std::isnan(Decode(type, bits)); };
  const auto is_zero = [&](uint64_t bits) { return (bits & ~type.top_bit()) == 0; };
  const auto end = sorted.bits.end();
  std::sort(std::find_if(sorted.bits.begin(), end, is_nan), end);
  const auto zeros = std::find_if(sorted.bits.begin(), end, is_zero);
  const uint64_t earlier_zero = Encode(type, descending ? 0.0 : -0.0);
  std::partition(zeros, std::find_if_not(zeros, end, is_zero),
                 [&](uint64_t bits) { return bits == earlier_zero; });
  return sorted;
}

}  // namespace warpmill::reference
