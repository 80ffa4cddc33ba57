#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"

namespace warpmill::rpc {

// Threads for tasks that block. A task starts at once or is refused: none waits for another to end.
// Thread-safe.
class Workers {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  // Any number that tells apart those whom tasks are for.
  using Party = uint64_t;

  struct Options {
    size_t max_threads;
    size_t max_per_party;
    // A thread ends when it has had no task for so long.
    std::chrono::nanoseconds idle_time = std::chrono::seconds(10);
  };

  explicit Workers(const Options& options) : options_(options) {}
  // Waits for the tasks.
  ~Workers();

  // RESOURCE_EXHAUSTED past either limit, or if the system has no thread to give.
  absl::Status Start(Party party, Task task);

  size_t threads() const;

 private:
  // Owned by its thread.
  struct Worker {
    Workers& home;
    // Guarded by `mutex_` while the worker is idle.
    Party party;
    Task task;
    std::condition_variable_any posted;
  };

  absl::Status StartThread(Party party, Task task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  static void* Work(void* owned_worker);
  // False if the thread should end, and then it may not touch this object again.
  bool AwaitTask(Worker& worker);

  const Options options_;
  mutable Mutex mutex_;
  std::condition_variable_any ended_;
  // The latest to finish gets the next task, so that a trickle of them keeps few threads alive.
  std::vector<Worker*> idle_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Party, size_t> busy_ ABSL_GUARDED_BY(mutex_);
  size_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace warpmill::rpc
