#pragma once

#include <cstddef>
#include <utility>

#include "server/engine/interrupt.h"

namespace warpmill::engine {

// What a job has cost so far, over all its attempts. The fields are those of v1::Report.
struct Costs {
  // Adds the time since the last charge to `account`, one of the durations below. Returns now.
  Clock::time_point Charge(Clock::duration& account) {
    const Clock::time_point now = Clock::now();
    account += now - std::exchange(charged_until, now);
    return now;
  }

  Clock::time_point charged_until = Clock::now();
  Clock::duration queue{};
  Clock::duration compile{};
  Clock::duration copy{};
  Clock::duration compute{};
  int launches = 0;
  int compiles = 0;
  size_t peak_bytes = 0;
};

}  // namespace warpmill::engine
