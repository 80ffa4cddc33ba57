#include "tests/conformance/lengths.h"

#include <set>

#include "tests/conformance/daemon.h"

namespace warpmill::conformance {

size_t TooManyToMerge(int width) {
  if (!OnGpu()) return 40'003;
  return kernels::SortPolicyFor(kernels::kArchitectures[0], {width, 4}).longest_merged + 1003;
}

std::vector<size_t> BoundaryLengths(Primitive primitive, const std::vector<int>& widths) {
  constexpr size_t kLargeForCpu = 70'000;
  // Those of warps and blocks, and then the CPU backend's chunks and tiles.
  std::set<size_t> boundaries = {1, 32, 128, 512, 1024, 2048, 1 << 15, 1 << 16};
  for (const int width : widths) {
    kernels::ForEachBoundary(primitive, width,
                             [&](kernels::i64 length) { boundaries.insert(length); });
  }

  std::set<size_t> lengths;
  for (const size_t boundary : boundaries) {
    if (OnGpu() || boundary < kLargeForCpu) {
      lengths.insert({boundary - 1, boundary, boundary + 1});
    } else if (boundary > 4 * *lengths.rbegin() && boundary < 20 * kLargeForCpu) {
      lengths.insert(boundary + 1);
    }
  }
  return {lengths.begin(), lengths.end()};
}

}  // namespace warpmill::conformance
