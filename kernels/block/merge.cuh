#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// Two sorted runs of places, [begin, middle) and [middle, end). In their merge, a key of the first
// comes before its equals in the second.
struct RunPair {
  int begin;
  int middle;
  int end;

  // How many of the first `count` keys of the merge come from the first run. `less(a, b)` compares
  // the keys at two places, and `search` is a PartitionPoint().
  template <class Less, class Search>
  WARPMILL_DEVICE int FromFirst(int count, Less less, Search search) const {
    const int least = Max(0, count - (end - middle));
    return least + int(search(Min(count, middle - begin) - least, [&](auto n) {
             return !less(middle + count - 1 - least - int(n), begin + least + int(n));
           }));
  }
};

// One thread calls `take(j, place, key)` for the kItems keys of the merge that follow its first
// `before`. Neither run is empty. What it gives past their end means nothing.
template <int kItems, class KeyAt, class Less, class Take>
WARPMILL_DEVICE void ThreadMerge(RunPair runs, int before, KeyAt key_at, Less less, Take take) {
  const int from_first = runs.FromFirst(
      before, [&](int a, int b) { return less(key_at(a), key_at(b)); },
      [](int count, auto earlier) { return PartitionPoint(count, earlier); });
  int a = runs.begin + from_first;
  int b = runs.middle + before - from_first;
  // A run that is used up reads its own last key again, and is never taken from.
  auto next_a = key_at(Min(a, runs.middle - 1));
  auto next_b = key_at(Min(b, runs.end - 1));
#pragma unroll
  for (int j = 0; j < kItems; ++j) {
    const bool take_b = b < runs.end && (a >= runs.middle || less(next_b, next_a));
    take(j, take_b ? b : a, take_b ? next_b : next_a);
    const auto next = key_at(take_b ? Min(++b, runs.end - 1) : Min(++a, runs.middle - 1));
    next_a = take_b ? next_a : next;
    next_b = take_b ? next : next_b;
  }
}

}  // namespace warpmill::kernels
