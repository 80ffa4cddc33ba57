#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"

namespace warpmill::rpc {

// Threads for tasks that block. A task starts at once or is refused: none waits for another to end.
// Thread-safe. All tasks have ended before it goes.
class Workers {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  explicit Workers(size_t max_threads) : max_threads_(max_threads) {}

  absl::Status Start(Task task);

 private:
  void Work(const std::stop_token& stop);
  // Empty once the thread should end.
  Task AwaitTask(const std::stop_token& stop);

  const size_t max_threads_;
  Mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  size_t unfinished_ ABSL_GUARDED_BY(mutex_) = 0;  // Never more than there are threads.
  std::vector<std::jthread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::rpc
