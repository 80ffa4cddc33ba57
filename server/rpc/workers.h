#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"

namespace warpmill::rpc {

// Threads for tasks that block. A task starts at once or is refused: none waits for another to end.
// Thread-safe.
class Workers {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  // A thread ends when it has had no task for `idle_time`.
  Workers(size_t max_threads, std::chrono::nanoseconds idle_time)
      : max_threads_(max_threads), idle_time_(idle_time) {}
  // Waits for the tasks.
  ~Workers();

  // RESOURCE_EXHAUSTED past `max_threads`, or if the system has no thread to give.
  absl::Status Start(Task task);

  size_t threads() const;

 private:
  // Owned by its thread.
  struct Worker {
    Workers& home;
    Task task;  // Guarded by `mutex_` while the worker is idle.
    std::condition_variable_any posted;
  };

  absl::Status StartThread(Task task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void* Work(void* owned_worker);
  // False if the thread should end, and then it may not touch this object again.
  bool AwaitTask(Worker& worker);

  const size_t max_threads_;
  const std::chrono::nanoseconds idle_time_;
  mutable Mutex mutex_;
  std::condition_variable_any ended_;
  // The latest to finish gets the next task, so that a trickle of them keeps few threads alive.
  std::vector<Worker*> idle_ ABSL_GUARDED_BY(mutex_);
  size_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace warpmill::rpc
