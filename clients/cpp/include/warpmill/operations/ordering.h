// Operations that put elements in order, or need them in the ascending order that Sort leaves.
// Sorts are stable in both directions, and put NaNs last in both.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/operations/columns.h"

namespace warpmill {

// Of an integer: from `begin` up to but not including `end`, where 0 is the lowest.
struct BitRange {
  uint32_t begin;
  uint32_t end;
};

struct SortOptions {
  bool descending = false;
  // Compares only these.
  std::optional<BitRange> bits = {};
  std::optional<Segments> segments = {};
};

struct Sorted {
  Array keys;
  std::vector<Array> values;
  Array indices;  // INT64: where each key came from.
};

Array Sort(const Array& keys, const SortOptions& options = {});
Array ArgSort(const Array& keys, const SortOptions& options = {});
Sorted SortByKey(const Array& keys, const std::vector<Array>& values,
                 const SortOptions& options = {});

struct SortKey {
  Array array;
  // As in SortOptions.
  bool descending = false;
  std::optional<BitRange> bits = {};
};

struct SortedRows {
  std::vector<Array> keys;
  std::vector<Array> values;
  Array indices;
};

// Each key breaks the ties of those before it: SortByKeys({{city}, {age, true}}, {name}).
SortedRows SortByKeys(const std::vector<SortKey>& keys, const std::vector<Array>& values = {},
                      const std::optional<Segments>& segments = {});

struct TopKOptions {
  bool lowest = false;
  std::optional<Segments> segments = {};
};

struct Top {
  Array values;
  Array indices;  // INT64.
  Array offsets;  // INT64: where each segment's values begin, and then how many there are in all.
};

// The first k of the descending sort, or all if there are fewer.
Top TopK(const Array& array, const Array& k, const TopKOptions& options = {});

// What to give between two elements. Named as in NumPy, and numbered as in the protocol.
enum class QuantileMethod : uint8_t { kLinear, kLower, kHigher, kNearest, kMidpoint };

struct QuantileOptions {
  QuantileMethod method = QuantileMethod::kLinear;
  bool skip_nan = false;
};

// A FLOAT64 for each of `fractions`, which lie in [0, 1]. The array need not be sorted.
Array Quantile(const Array& array, const Array& fractions, const QuantileOptions& options = {});

struct SearchOptions {
  // Also counts ties, as std::upper_bound does.
  bool right = false;
};

// For each of `values`, the INT64 number of elements of `sorted` that come before it.
Array SearchSorted(const Array& sorted, const Array& values, const SearchOptions& options = {});
// For each of `values`, whether it equals any of `candidates`, which need not be sorted.
Array IsIn(const Array& values, const Array& candidates);

// Of two sorted arrays, as the std:: algorithms of these names: repeated keys pair off.
Array Merge(const Array& left, const Array& right);
Array SetUnion(const Array& left, const Array& right);
Array SetIntersection(const Array& left, const Array& right);
Array SetDifference(const Array& left, const Array& right);
Array SetSymmetricDifference(const Array& left, const Array& right);

// Numbered as in the protocol.
enum class MergeMode : uint8_t { kMerge, kUnion, kIntersection, kDifference, kSymmetricDifference };

// Any of the five, with as many columns of values on one side as on the other.
Keyed MergeByKey(const Keyed& left, const Keyed& right, MergeMode mode = MergeMode::kMerge);

}  // namespace warpmill
