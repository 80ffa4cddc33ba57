// Looks for faster policies on the first GPU.
#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "server/backend/cuda/open.h"
#include "tests/bench/rows.h"
#include "tests/bench/stopwatch.h"

namespace warpmill::bench {

struct TunerOptions {
  std::string primitive;
  int rounds;
  bool quiet;  // Prints no line for each candidate.
  // Its policy overrides give the start, and hold for other primitives.
  backend::cuda::Options device;
};

// Rows that have the same policy are tuned together, for the geometric mean of their times. Prints
// the best policy for each such group.
absl::Status Tune(std::span<const Row> rows, const Stopwatch& stopwatch,
                  const TunerOptions& options);

}  // namespace warpmill::bench
