// The reasons for work to stop early.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <stop_token>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/mutex.h"

namespace warpmill::engine {

using Clock = std::chrono::steady_clock;

// Whoever waits for a request's answer. By default, one who waits for ever.
struct Caller {
  Clock::time_point deadline = Clock::time_point::max();
  // Whether the caller has hung up, for transports that tell only when asked.
  std::function<bool()> gone;
};

// Thread-safe.
class Interrupt {
 public:
  Interrupt(Caller caller, std::stop_token stop)
      : caller_(std::move(caller)), stop_(std::move(stop)) {}

  // DEADLINE_EXCEEDED or CANCELLED, once the work should stop.
  absl::Status Check() const;

  // Waits on `changed` until `ready` holds or Check() fails.
  absl::Status Await(Mutex& mutex, std::condition_variable_any& changed,
                     absl::FunctionRef<bool()> ready) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

 private:
  const Caller caller_;
  const std::stop_token stop_;
  mutable Mutex asking_;  // Whether the caller has gone is asked by one thread at a time.
};

}  // namespace warpmill::engine
