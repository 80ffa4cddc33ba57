// Where the segments of an array begin, on both backends.
#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

// Segment s runs from offset s to offset s + 1. They come from one of two tables, or else all
// segments but the last have one length.
struct Offsets {
  // What makes a table right. The planner also spells these as terms, for steps that check nothing.
  enum Rule : u8 { kStartAtZero, kNeverDecrease, kEndAtLength, kRules };

  i64 length;  // Of the array.
  i64 segments;
  i64 each = 0;
  const i32* narrow = nullptr;
  const i64* wide = nullptr;
  // For a table that may be wrong: a word for each rule, to be set to 1 if that is broken.
  i64* faults = nullptr;

  // For s from 0 to `segments`.
  WARPMILL_INLINE i64 operator[](i64 s) const {
    if (narrow != nullptr) return narrow[s];
    return wide != nullptr ? wide[s] : Min(s * each, length);
  }

  // A bit for each rule that offset s breaks.
  WARPMILL_INLINE u32 BrokenBy(i64 s) const {
    const i64 offset = (*this)[s];
    return u32{s == 0 && offset != 0} << kStartAtZero |
           u32{offset < (*this)[Max<i64>(s - 1, 0)]} << kNeverDecrease |
           u32{s == segments && offset != length} << kEndAtLength;
  }

  WARPMILL_INLINE void Report(u32 broken) const {
    for (int rule = 0; broken != 0; ++rule, broken >>= 1) {
      if ((broken & 1) != 0) faults[rule] = 1;
    }
  }

  WARPMILL_INLINE bool IsReported() const {
    return faults != nullptr &&
           (faults[kStartAtZero] | faults[kNeverDecrease] | faults[kEndAtLength]) != 0;
  }
};

}  // namespace warpmill::kernels
