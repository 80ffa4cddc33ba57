// Reductions and scans.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/operations/columns.h"
#include "warpmill/type.h"

namespace warpmill {

// Numbered as in the protocol.
enum class Operator : uint8_t {
  kSum = 1,
  kProduct,
  kMin,
  kMax,
  kArgMin,
  kArgMax,
  kAny,
  kAll,
  kCount,
  kMean,
  kBitAnd,
  kBitOr,
  kBitXor,
};

struct ReduceOptions {
  // For sums and products: the type of the result. By default, integers widen to 64 bits.
  std::optional<Type> type = {};
  // A scalar that comes before the first element, at index -1. Not for counts and means.
  std::optional<Array> initial = {};
  bool skip_nan = false;
  std::optional<Segments> segments = {};
};

struct Found {
  Array index;  // INT64.
  Array element;
};

// Each gives a scalar, or an element for each segment. Reductions of the same arrays share one pass
// over them. Reduce gives only the index for kArgMin and kArgMax.
Array Reduce(const Array& array, Operator op, const ReduceOptions& options = {});
Array Sum(const Array& array, const ReduceOptions& options = {});
Array Product(const Array& array, const ReduceOptions& options = {});
Array Min(const Array& array, const ReduceOptions& options = {});
Array Max(const Array& array, const ReduceOptions& options = {});
Array Any(const Array& array, const ReduceOptions& options = {});
Array All(const Array& array, const ReduceOptions& options = {});
Array Mean(const Array& array, const ReduceOptions& options = {});
// Counts elements, true or not. Sum counts where a condition holds.
Array Count(const Array& array, const ReduceOptions& options = {});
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
  std::optional<Segments> segments = {};
};

// `op` is kSum, kProduct, kMin, kMax, kBitAnd, kBitOr or kBitXor.
Array Scan(const Array& array, Operator op, const ScanOptions& options = {});
Array CumulativeSum(const Array& array, const ScanOptions& options = {});
// Scans each of `values`, with the runs of equal keys in place of `options.segments`.
std::vector<Array> ScanByKey(const Array& keys, const std::vector<Array>& values, Operator op,
                             ScanOptions options = {});

// The first element, and then each minus the one before; for BOOL, whether they differ.
Array AdjacentDifference(const Array& array);

}  // namespace warpmill
