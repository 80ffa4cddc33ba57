#pragma once

#include <condition_variable>
#include <memory>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"

namespace warpmill::rpc {

// The requests that a drain waits for. Thread-safe. It outlives its passes.
class Traffic {
 public:
  struct Leave {
    void operator()(Traffic* traffic) const;
  };
  using Pass = std::unique_ptr<Traffic, Leave>;

  // UNAVAILABLE after Close().
  absl::StatusOr<Pass> Enter();
  void Close();

  // Returns how many are still inside at the deadline.
  int AwaitEmpty(engine::Clock::time_point deadline);

 private:
  Mutex mutex_;
  std::condition_variable_any emptied_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  int inside_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpmill::rpc
