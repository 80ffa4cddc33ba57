#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "base/mutex.h"

namespace warpmill {

// Calls a function, on a thread of its own, each time that `delay` passes after the last Touch().
// The thread then sleeps until the next one. Thread-safe.
class IdleTimer {
 public:
  using Clock = std::chrono::steady_clock;

  IdleTimer(Clock::duration delay, std::function<void()> on_idle);

  // Wakes the thread at most once per `delay`, so it is cheap enough for every job.
  void Touch();

 private:
  // False once the timer is being destroyed.
  bool AwaitIdle(const std::stop_token& stop);

  const Clock::duration delay_;
  Mutex mutex_;
  std::condition_variable_any armed_;
  std::optional<Clock::time_point> due_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace warpmill
