#include "base/idle_timer.h"

#include <utility>

namespace warpmill {

IdleTimer::IdleTimer(Clock::duration delay, std::function<void()> on_idle)
    : delay_(delay), thread_([this, on_idle = std::move(on_idle)](const std::stop_token& stop) {
        while (AwaitIdle(stop)) on_idle();
      }) {}

void IdleTimer::Touch() {
  Lock lock(mutex_);
  if (!due_) armed_.notify_one();
  due_ = Clock::now() + delay_;
}

bool IdleTimer::AwaitIdle(const std::stop_token& stop) {
  Lock lock(mutex_);
  armed_.wait(mutex_, stop,
              [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return due_.has_value(); });
  while (!stop.stop_requested() && due_ > Clock::now()) {
    const Clock::time_point due = *due_;
    armed_.wait_until(mutex_, stop, due, [] { return false; });
  }
  due_.reset();
  return !stop.stop_requested();
}

}  // namespace warpmill
