// Whole-array operations. proto/warpmill/v1/plan.proto defines their results exactly. Of an
// operation's several results, only those that a job needs are computed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/type.h"

namespace warpmill {

// Sorts are stable in both directions, and put NaNs last in both.
struct SortOptions {
  bool descending = false;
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

// Numbered as in the protocol.
enum class Operator : uint8_t { kSum = 1, kProduct, kMin, kMax, kArgMin, kArgMax, kAny, kAll };

struct ReduceOptions {
  // For sums and products: the type of the result. By default, integers widen to 64 bits.
  std::optional<Type> type = {};
  // A scalar that comes before the first element, at index -1.
  std::optional<Array> initial = {};
  bool skip_nan = false;
};

struct Found {
  Array index;  // INT64.
  Array element;
};

// Each gives a scalar. Reduce gives only the index for kArgMin and kArgMax.
Array Reduce(const Array& array, Operator op, const ReduceOptions& options = {});
Array Sum(const Array& array, const ReduceOptions& options = {});
Array Product(const Array& array, const ReduceOptions& options = {});
Array Min(const Array& array, const ReduceOptions& options = {});
Array Max(const Array& array, const ReduceOptions& options = {});
Array Any(const Array& array, const ReduceOptions& options = {});
Array All(const Array& array, const ReduceOptions& options = {});
Found ArgMin(const Array& array, const ReduceOptions& options = {});
Found ArgMax(const Array& array, const ReduceOptions& options = {});

struct ScanOptions {
  // As in ReduceOptions.
  std::optional<Type> type = {};
  std::optional<Array> initial = {};
  bool skip_nan = false;
  // Leaves each element out of its own result.
  bool exclusive = false;
  // Runs from the last element to the first.
  bool reverse = false;
};

// `op` is kSum, kProduct, kMin or kMax.
Array Scan(const Array& array, Operator op, const ScanOptions& options = {});
Array CumulativeSum(const Array& array, const ScanOptions& options = {});

// The elements at which `where` is true, in their order.
Array Select(const Array& values, const Array& where);
std::vector<Array> SelectEach(const std::vector<Array>& values, const Array& where);

}  // namespace warpmill
