// Operations that make, pick and move elements. A negative index counts from the end. Those named
// ...Each do the same to several arrays of one length, in one step.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "warpmill/array.h"
#include "warpmill/type.h"

namespace warpmill {

// An INT64 scalar, which the client need not know.
Array Length(const Array& array);

struct SliceOptions {
  std::optional<Array> start = {};
  std::optional<Array> stop = {};
  std::optional<Array> step = {};
};

// array[start:stop:step], as in Python. Like Arange, Fill and Random, it costs no memory.
Array Slice(const Array& array, const SliceOptions& options);
Array Reverse(const Array& array);

struct ArangeOptions {
  std::optional<Array> step = {};
  // By default INT64, or FLOAT64 if a bound or the step is a float.
  std::optional<Type> type = {};
};

// From `start`, or 0, up to but not including `stop`.
Array Arange(const Array& stop, const ArangeOptions& options = {});
Array Arange(const Array& start, const Array& stop, const ArangeOptions& options = {});

Array Fill(const Array& value, const Array& length);

struct RandomOptions {
  uint64_t seed = 0;
  // For integers, which otherwise span their type. Floats lie in [0, 1).
  std::optional<Array> below = {};
};

// Uniform, the same on every device, and no use as secrets.
Array Random(Type type, const Array& length, const RandomOptions& options = {});
Array Shuffle(const Array& values, uint64_t seed);
std::vector<Array> ShuffleEach(const std::vector<Array>& values, uint64_t seed);

// The elements at which `where` is true, in their order.
Array Select(const Array& values, const Array& where);
std::vector<Array> SelectEach(const std::vector<Array>& values, const Array& where);

// Both keep their order.
struct Partitioned {
  Array selected;
  Array rejected;
};

Partitioned Partition(const Array& values, const Array& where);
std::vector<Partitioned> PartitionEach(const std::vector<Array>& values, const Array& where);

// The INT64 indices at which `where` is not zero.
Array Nonzero(const Array& where);
// The first of them as a scalar, or -1.
Array Find(const Array& where);
// The first index at which two arrays of one length differ, or -1. A NaN differs from everything.
Array Mismatch(const Array& a, const Array& b);

// array[indices], which is a scalar if `indices` is.
Array Gather(const Array& array, const Array& indices);
// A copy of `array` with values[i] at indices[i]. The last writer to an index wins.
Array Scatter(const Array& array, const Array& indices, const Array& values);

// In their common type. A scalar counts as one element, and a C++ number has a 64-bit type here.
Array Concat(const std::vector<Array>& arrays);

// Element i, counts[i] times. It undoes RunLengthEncode.
Array Repeat(const Array& values, const Array& counts);
std::vector<Array> RepeatEach(const std::vector<Array>& values, const Array& counts);

}  // namespace warpmill
