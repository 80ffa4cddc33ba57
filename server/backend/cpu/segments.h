// Shares out segments evenly among threads, whatever their lengths.
#pragma once

#include <algorithm>
#include <cstdint>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/parallel.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cpu {

// The segments of a launch, as a walk that takes a step for each element and one more at the end of
// each segment. A tile of the walk is then a bounded amount of work, even among empty segments.
//
// Whatever the offsets hold, every index and segment number given out is in range.
class Segments {
 public:
  // What a tile of the walk passes.
  struct Share {
    Stretch elements;
    Stretch ended;  // The numbers of the segments that end in it.
  };

  explicit Segments(const plan::Operands& operands)
      : offsets_(operands.aside), count_(operands.size), length_(operands.length) {}

  Stretch walk() const { return {0, length_ + count_}; }

  int64_t Offset(int64_t s) const { return InRange(LoadOnce<int64_t>(offsets_, s)); }

  Share ShareOf(Stretch tile) const {
    const int64_t first = EndedBefore(tile.begin);
    const int64_t last = std::max(first, EndedBefore(tile.end()));
    const int64_t begin = InRange(tile.begin - first);
    const int64_t end = std::max(begin, InRange(tile.end() - last));
    return {{begin, end - begin}, {first, last - first}};
  }

 private:
  int64_t InRange(int64_t index) const { return std::clamp<int64_t>(index, 0, length_); }

  // The standard searches require order. This one never falls as `step` rises even without it, so
  // each segment still ends in exactly one tile.
  int64_t EndedBefore(int64_t step) const {
    int64_t low = 0;
    for (int64_t high = count_; low < high;) {
      const int64_t s = low + (high - low) / 2;
      if (Offset(s + 1) + s < step) low = s + 1;
      else high = s;
    }
    return low;
  }

  const void* offsets_;
  int64_t count_;
  int64_t length_;
};

}  // namespace warpmill::backend::cpu
