// Arrays that cost no memory, as they only say where their elements are.
#pragma once

#include "server/plan/value.h"

namespace warpmill::plan {

// 0, 1, 2 and so on, as INT64.
Value Indices(Value length);
inline Value IndicesOf(Value array) { return Indices(array.length()); }

// True at index 0 alone. A comparison would take a constant, which no compiler could reason about.
inline Value IsFirst(Value array) { return ~Cast(IndicesOf(array), Type::kBool); }

// An array stays as it is, and a scalar becomes an array of one.
inline Value AsArray(Value value) { return value.WithLength(value.length()); }

// Whether planning knows the array's length, and that is at most `longest`.
inline bool IsKnownWithin(Value array, uint64_t longest) {
  return array.length().known().value_or(UINT64_MAX) <= longest;
}

// `array`, stored unless computing it again would be about as cheap as reading it.
Value Reusable(Value array);

// `length` elements from `start` on. Both are on the host, and within the array.
Value Stretch(Value array, Value start, Value length);

// array[indices]. An index out of range gives a meaningless element, but touches no memory.
Value Gather(Value array, Value indices);

// At each index, the element `distance` further on.
inline Value Neighbour(Value array, int distance) {
  return Gather(array, IndicesOf(array) + distance);
}

// For each of `values`, how many elements of `sorted`, which is of the same type, come before it.
enum class Side : bool { kLeft, kRight };
Value Search(Value sorted, Value values, Side side);

}  // namespace warpmill::plan
