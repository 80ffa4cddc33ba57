#include "server/engine/interrupt.h"

#include <algorithm>

#include "base/status.h"

namespace warpmill::engine {
namespace {

// How often work that is waiting asks whether its caller has gone.
constexpr std::chrono::milliseconds kPollPeriod(50);
// No wait is for ever: the standard library may move its end to another clock, where the largest
// time point overflows into the past.
constexpr std::chrono::milliseconds kLongestWait = std::chrono::hours(1);

}  // namespace

absl::Status Interrupt::Check() const {
  if (caller_.deadline != Clock::time_point::max() && Clock::now() >= caller_.deadline) {
    return absl::DeadlineExceededError("the deadline passed before the work was done");
  }
  if (stop_.stop_requested()) {
    return absl::CancelledError("the job was cancelled, or its workspace closed");
  }
  if (!caller_.gone) return absl::OkStatus();
  Lock lock(asking_);
  return caller_.gone() ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

absl::Status Interrupt::Await(Mutex& mutex, std::condition_variable_any& changed,
                              absl::FunctionRef<bool()> ready) const {
  while (!ready()) {
    RETURN_IF_ERROR(Check());
    const Clock::time_point again = Clock::now() + (caller_.gone ? kPollPeriod : kLongestWait);
    changed.wait_until(mutex, stop_, std::min(caller_.deadline, again), ready);
  }
  return absl::OkStatus();
}

}  // namespace warpmill::engine
