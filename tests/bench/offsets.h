// Ways to cut `total` elements into segments. Each gives offsets that run from 0 to `total`.
#pragma once

#include <cstdint>
#include <vector>

namespace warpmill::bench {

// The last segment may be shorter.
std::vector<int32_t> EvenOffsets(int total, int length);

// The cuts fall at random, `mean` apart on average, so some segments are empty.
std::vector<int32_t> RandomOffsets(int total, int mean);

// The r-th longest segment has a share in proportion to r^-1.2, and their order is random. The mean
// length is 64: one segment holds a fifth of the elements, and most hold two or fewer.
std::vector<int32_t> ZipfOffsets(int total);

}  // namespace warpmill::bench
