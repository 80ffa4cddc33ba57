// The one clock of both sides.
#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::bench {

class Stopwatch {
 public:
  // Work is repeated at least so often, and for at least so long.
  Stopwatch(int least_runs, std::chrono::milliseconds least_time)
      : least_runs_(least_runs), least_time_(least_time) {}

  // The median wall time of `work`, which includes its final wait, after one warm-up. `reset` runs
  // off the clock between two runs.
  absl::StatusOr<double> MedianMs(
      absl::FunctionRef<absl::Status()> work, absl::FunctionRef<void()> reset = [] {}) const;

 private:
  int least_runs_;
  std::chrono::milliseconds least_time_;
};

}  // namespace warpmill::bench
