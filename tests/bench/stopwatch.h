// The one clock of both sides.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::bench {

class Stopwatch {
 public:
  // Without `repeats`, short work is repeated more often than long work.
  explicit Stopwatch(std::optional<int> repeats) : repeats_(repeats) {}

  // The median wall time of `work`, which includes its final wait, after one warm-up. `reset` runs
  // off the clock between two runs.
  absl::StatusOr<double> MedianMs(
      absl::FunctionRef<absl::Status()> work, absl::FunctionRef<void()> reset = [] {}) const;

 private:
  std::optional<int> repeats_;
};

}  // namespace warpmill::bench
