// Operations on equal keys: runs, which are consecutive; groups, which need not be; and bins.
#pragma once

#include <optional>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/operations/columns.h"
#include "warpmill/operations/folding.h"
#include "warpmill/type.h"

namespace warpmill {

// One reduction of each run or group, such as {Operator::kSum, price} or {Operator::kCount}.
// kArgMin and kArgMax give an index into the whole array.
struct Aggregate {
  Operator op;
  std::optional<Array> array = {};
  // As in ReduceOptions.
  std::optional<Type> type = {};
  bool skip_nan = false;
};

struct RunOptions {
  // Columns of which to take each run's first row.
  std::vector<Array> values = {};
  std::vector<Aggregate> aggregates = {};
  // Leaves out the runs of one row.
  bool non_trivial = false;
};

// Every array has an element for each run.
struct Runs {
  std::vector<Array> keys;
  std::vector<Array> values;
  std::vector<Array> aggregates;
  Array offsets;  // INT64.
  Array lengths;  // INT64.
};

// The runs of rows whose keys are all equal. A NaN equals nothing.
Runs FindRuns(const std::vector<Array>& keys, const RunOptions& options = {});

struct RunLengths {
  Array values;
  Array lengths;
};
struct RunExtents {
  Array offsets;
  Array lengths;
};

// The common uses of FindRuns.
RunLengths RunLengthEncode(const Array& array);
RunExtents NonTrivialRuns(const Array& array);
Array UniqueConsecutive(const Array& array);
Keyed UniqueByKey(const Array& keys, const std::vector<Array>& values);
Keyed ReduceByKey(const Array& keys, const std::vector<Array>& values, Operator op);

// Every array has an element for each group, in ascending order of the keys.
struct Groups {
  std::vector<Array> keys;
  std::vector<Array> aggregates;
};

// All NaNs make one group.
Groups GroupBy(const std::vector<Array>& keys, const std::vector<Aggregate>& aggregates);

struct Distinct {
  Array values;   // Ascending. Every NaN is distinct.
  Array counts;   // INT64, as are the next two.
  Array indices;  // Where each first occurs.
  Array inverse;  // For each element of the array, its index in `values`.
};

Distinct Unique(const Array& array);

// By default, the array's lowest and highest.
struct HistogramOptions {
  std::optional<Array> low = {};
  std::optional<Array> high = {};
};

// A bin holds its lower edge, and the last one its upper edge too.
struct Bins {
  Array counts;  // INT64.
  Array edges;   // One more than the counts.
};

// `bins` is a scalar: how many, all of one width.
Bins Histogram(const Array& array, const Array& bins, const HistogramOptions& options = {});
Bins HistogramByEdges(const Array& array, const Array& edges);

struct BincountOptions {
  std::optional<Array> min_length = {};
  // Gives FLOAT64 sums of these in place of counts.
  std::optional<Array> weights = {};
};

// For each number from 0 to the array's highest, how often it occurs, as INT64.
Array Bincount(const Array& array, const BincountOptions& options = {});

}  // namespace warpmill
