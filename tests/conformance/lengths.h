// The lengths at which something changes.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/tuning/boundaries.h"

namespace warpmill::conformance {

using kernels::Primitive;

// Around a warp, a block and the like. For tests that try many other things at each length.
inline constexpr size_t kFewLengths[] = {0, 1, 2, 33, 513, 70'001};

// Several tiles of any backend, and a ragged last one.
inline constexpr size_t kManyTiles = 200'003;

// Keys of this width that a GPU sorts by buckets, and not by merging. The CPU has no such length,
// and gets a quicker one.
size_t TooManyToMerge(int width);

// In order: the smallest lengths, and each boundary of any backend with its two neighbours. Where
// they are large, the CPU gets only a few.
std::vector<size_t> BoundaryLengths(Primitive primitive, const std::vector<int>& widths);

}  // namespace warpmill::conformance
