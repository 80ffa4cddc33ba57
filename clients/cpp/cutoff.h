#pragma once

#include <algorithm>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace warpmill::internal {

// When a call gives up.
struct Cutoff {
  absl::Time deadline = absl::InfiniteFuture();
  std::stop_token stop = {};

  // No later than `wait` from now.
  Cutoff Within(absl::Duration wait) const {
    return {std::min(deadline, absl::Now() + wait), stop};
  }

  // OK until it is reached.
  absl::Status status() const {
    if (stop.stop_requested()) return absl::CancelledError("the call was asked to stop");
    if (deadline == absl::InfiniteFuture() || absl::Now() < deadline) return absl::OkStatus();
    return absl::DeadlineExceededError("the deadline passed before the request was sent");
  }
};

}  // namespace warpmill::internal
