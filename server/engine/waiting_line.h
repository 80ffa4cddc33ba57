#pragma once

#include <condition_variable>
#include <list>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"

namespace warpmill::engine {

// Threads that wait for something, and get it in the order in which they came. The mutex that
// guards that thing guards the line too.
class WaitingLine {
 public:
  // Returns once nobody is ahead and `ready` holds, or with the interrupt's error.
  absl::Status Await(Mutex& mutex, const Interrupt& interrupt, absl::FunctionRef<bool()> ready)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

  // Has the first in line look again.
  void Notify() {
    if (!waiters_.empty()) waiters_.front().notify_one();
  }

 private:
  std::list<std::condition_variable_any> waiters_;
};

}  // namespace warpmill::engine
