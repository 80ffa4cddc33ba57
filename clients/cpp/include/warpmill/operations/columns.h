// The ways in which operations take several arrays as one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "warpmill/array.h"

namespace warpmill {

// Keys, and any number of columns that are as long.
struct Keyed {
  Array keys;
  std::vector<Array> values = {};
};

// Cuts an array into consecutive parts, to each of which an operation applies on its own. An index
// in its result then counts from the start of the segment.
class Segments {
 public:
  enum class Kind : uint8_t { kOffsets, kLength, kKeys };

  // Integers that start at 0, never decrease, and end at the array's length.
  static Segments ByOffsets(const Array& offsets) { return {Kind::kOffsets, {offsets}}; }
  // A scalar that divides the array's length.
  static Segments ByLength(const Array& length) { return {Kind::kLength, {length}}; }
  // A segment for each run of rows whose keys are all equal.
  static Segments ByKeys(std::vector<Array> keys) { return {Kind::kKeys, std::move(keys)}; }

  Kind kind() const { return kind_; }
  const std::vector<Array>& arrays() const { return arrays_; }

 private:
  Segments(Kind kind, std::vector<Array> arrays) : kind_(kind), arrays_(std::move(arrays)) {}

  Kind kind_;
  std::vector<Array> arrays_;
};

}  // namespace warpmill
