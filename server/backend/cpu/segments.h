// Shares out segments evenly among threads, whatever their lengths.
#pragma once

#include <algorithm>
#include <atomic>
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

  Segments(plan::Cuts cuts, const plan::Operands& operands) : offsets_(operands.OffsetsFor(cuts)) {}

  // Whether the offsets are right. If not, it reports the rules that they break.
  bool Check() const {
    if (offsets_.faults == nullptr) return true;
    std::atomic<uint32_t> broken = 0;
    ForEachTile(offsets_.segments + 1, [&](Stretch tile) {
      uint32_t own = 0;
      for (int64_t s = tile.begin; s < tile.end(); ++s) own |= offsets_.BrokenBy(s);
      broken |= own;
    });
    offsets_.Report(broken);
    return broken == 0;
  }

  Stretch walk() const { return {0, offsets_.length + offsets_.segments}; }

  int64_t Offset(int64_t s) const { return InRange(offsets_[s]); }

  Share ShareOf(Stretch tile) const {
    const int64_t first = EndedBefore(tile.begin);
    const int64_t last = std::max(first, EndedBefore(tile.end()));
    const int64_t begin = InRange(tile.begin - first);
    const int64_t end = std::max(begin, InRange(tile.end() - last));
    return {{begin, end - begin}, {first, last - first}};
  }

 private:
  int64_t InRange(int64_t index) const { return std::clamp<int64_t>(index, 0, offsets_.length); }

  // The standard searches require order. This one never falls as `step` rises even without it, so
  // each segment still ends in exactly one tile.
  int64_t EndedBefore(int64_t step) const {
    int64_t low = 0;
    for (int64_t high = offsets_.segments; low < high;) {
      const int64_t s = low + (high - low) / 2;
      if (Offset(s + 1) + s < step) low = s + 1;
      else high = s;
    }
    return low;
  }

  kernels::Offsets offsets_;
};

}  // namespace warpmill::backend::cpu
