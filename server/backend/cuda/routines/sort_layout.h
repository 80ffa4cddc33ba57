// The sizes of a sort of a given length, and where its tables lie in the scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/device/sort/arguments.h"

namespace warpmill::backend::cuda {

struct SortLayout {
  // With no `scratch`, only the sizes mean anything.
  SortLayout(kernels::SortShape shape, kernels::SortPolicy policy, int64_t length, bool segmented,
             std::span<std::byte> scratch = {});

  // Puts the tables that the first level needs as zeros there, and gives their size in bytes.
  size_t PlaceFirstLevel(kernels::SortTables& first, std::byte* zeros) const;

  // The first level.
  uint32_t buckets;
  uint32_t fine_bits;
  uint32_t coarse_digits;   // With just one, there is no coarse split.
  uint32_t most_codes = 0;  // That may be counted.

  kernels::SortTables tables{};
  int64_t status_words;
  // The keys move between `spare` and the output. Indices move between `spare` and `spare_indices`,
  // as they are narrower than the output's.
  kernels::SortSide spare{};
  void* spare_indices = nullptr;
  size_t scratch_bytes;
};

// Likewise, for a sort by merging.
struct MergeLayout {
  MergeLayout(kernels::SortShape shape, kernels::SortPolicy policy, int64_t length,
              std::span<std::byte> scratch = {});

  int run;  // The length of the first runs.
  int passes = 0;
  kernels::SortSide spare{};  // Like the output.
  size_t scratch_bytes = 0;
};

}  // namespace warpmill::backend::cuda
