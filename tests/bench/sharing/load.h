// Clients that keep a daemon busy.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "warpmill/client.h"

namespace warpmill::bench {

// One job on a connection of its own. It checks its answer, and can be run again and again.
using Job = std::function<absl::Status()>;

// Each has run once when it is returned, so that its kernels are compiled.
// Sorts resident random INT64 keys, and fetches only the first. This one is thread-safe.
absl::StatusOr<Job> ResidentSort(const Client& client, int64_t length);
// Sorts such keys from one shared buffer to another.
absl::StatusOr<Job> SharedSort(const Client& client, int64_t length);
// Scans 4 KiB from one shared buffer to another.
absl::StatusOr<Job> SmallScan(const Client& client);

// Runs each job without pause, on `in_flight` threads of its own, until it is stopped or a job
// fails.
class Load {
 public:
  // `jobs` outlives it.
  explicit Load(std::span<const Job> jobs, int in_flight = 1);

  int64_t completed() const { return completed_; }
  // Lets the jobs in flight end, and gives the first failure.
  absl::Status Stop();

 private:
  std::atomic<int64_t> completed_ = 0;
  Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace warpmill::bench
