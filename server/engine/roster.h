#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <stop_token>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"

namespace warpmill::engine {

// The work in flight in one workspace, so that it can be cancelled. Thread-safe. It outlives its
// entries.
class Roster {
  struct Work {
    uint64_t job;
    std::stop_source stop;
  };

 public:
  // A cancellation can overtake its job, so this many of the latest are remembered.
  static constexpr size_t kRememberedCancellations = 4096;

  // The work has ended when this goes.
  class Entry {
   public:
    Entry(Entry&& other) noexcept
        : roster_(std::exchange(other.roster_, nullptr)), work_(other.work_) {}
    Entry& operator=(Entry&&) = delete;
    ~Entry();

    std::stop_token stop() const { return work_->stop.get_token(); }

   private:
    friend class Roster;
    Entry(Roster& roster, std::list<Work>::iterator work) : roster_(&roster), work_(work) {}

    Roster* roster_;
    std::list<Work>::iterator work_;
  };

  // `job` is RunRequest.job, or 0 for work that has no number.
  absl::StatusOr<Entry> Enter(uint64_t job = 0);

  // Asks a job to stop, or keeps it from entering. Returns whether it is in flight.
  bool Cancel(uint64_t job);
  // Returns once a job is not in flight.
  void AwaitEnd(uint64_t job);

  // Cancels all work, now and to come.
  void Close();

 private:
  Work* Find(uint64_t job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::condition_variable_any ended_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<Work> in_flight_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<uint64_t> cancelled_ ABSL_GUARDED_BY(mutex_);
  std::deque<uint64_t> cancelled_in_order_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
