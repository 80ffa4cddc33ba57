#pragma once

#include <atomic>
#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace warpmill::backend::cpu {

// Tells the threads of a launch when to give it up.
class Lookout {
 public:
  // `check` may cost a system call, so it is asked only every few milliseconds.
  explicit Lookout(absl::FunctionRef<absl::Status()> check) : check_(check) {}

  // Thread-safe. Once true, it stays so.
  bool ShouldStop() {
    Clock::time_point due = due_.load();
    if (Clock::now() >= due && due_.compare_exchange_strong(due, Clock::time_point::max())) {
      status_ = check_();  // No other thread finds it due meanwhile, nor after an error.
      if (status_.ok()) due_ = Clock::now() + kPeriod;
      else stopped_ = true;
    }
    return stopped_;
  }

  // Once the threads have finished. OK only if none was told to stop.
  const absl::Status& status() const { return status_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{2};

  const absl::FunctionRef<absl::Status()> check_;
  std::atomic<Clock::time_point> due_ = Clock::now() + kPeriod;
  std::atomic<bool> stopped_ = false;
  absl::Status status_;
};

}  // namespace warpmill::backend::cpu
