// Launches the kernels of the sort that kernels/device/sort/arguments.h describes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "kernels/device/sort/arguments.h"
#include "server/backend/cuda/routines/routine.h"

namespace warpmill::backend::cuda {

// The kernels for one shape of keys and payload.
struct SortKernels {
  using Id = KernelId<kernels::SortArgs>;

  kernels::SortShape shape;
  kernels::SortPolicy policy;
  bool segmented;
  int multiprocessors;
  int window;  // How many buckets or codes can be counted at once.
  Id fit_curve, count_buckets, place_buckets, split_buckets;
  Id sort_tiny, report, finish_small;
  Id choose_splitters, count_digits, place_digits, split_segments;
  Id finish, finish_large, settle;
  Id count_bytes, split_bytes;
  Id count_codes, place_codes;
  Id finish_runs, merge;

  bool Merges(int64_t length) const { return !segmented && length <= policy.longest_merged; }
  // From this length on, the most buckets there can be are too full for `finish`.
  int64_t Crowded() const {
    return int64_t{kernels::kDigits} * kernels::kDigits * policy.Capacity() * 9 / 10;
  }
};

// Of `args` it reads the order, the length, the two sides, `wants_keys` and the offsets. If those
// may be wrong, they have been checked when it returns.
absl::Status DriveSort(const SortKernels& kernels, const kernels::SortArgs& args,
                       std::span<std::byte> scratch, Launcher& launcher);

}  // namespace warpmill::backend::cuda
