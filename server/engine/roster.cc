#include "server/engine/roster.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace warpmill::engine {

absl::StatusOr<Roster::Entry> Roster::Enter(uint64_t job) {
  Lock lock(mutex_);
  if (closed_) return absl::CancelledError("workspace: it has closed");
  if (cancelled_.contains(job)) {
    return absl::CancelledError(absl::StrCat("job: ", job, " was cancelled before it started"));
  }
  if (Find(job) != nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("job: ", job, " is in flight already; give each job a number of its own"));
  }
  return Entry(*this, in_flight_.insert(in_flight_.end(), Work{.job = job}));
}

Roster::Entry::~Entry() {
  if (roster_ == nullptr) return;
  Lock lock(roster_->mutex_);
  roster_->in_flight_.erase(work_);
  roster_->ended_.notify_all();
}

bool Roster::Cancel(uint64_t job) {
  Lock lock(mutex_);
  if (Work* work = Find(job)) {
    work->stop.request_stop();
    return true;
  }
  if (job != 0 && cancelled_.insert(job).second) cancelled_in_order_.push_back(job);
  if (cancelled_in_order_.size() > kRememberedCancellations) {
    cancelled_.erase(cancelled_in_order_.front());
    cancelled_in_order_.pop_front();
  }
  return false;
}

void Roster::AwaitEnd(uint64_t job) {
  Lock lock(mutex_);
  while (Find(job) != nullptr) ended_.wait(mutex_);
}

void Roster::Close() {
  Lock lock(mutex_);
  closed_ = true;
  for (Work& work : in_flight_) work.stop.request_stop();
}

Roster::Work* Roster::Find(uint64_t job) {
  if (job == 0) return nullptr;
  const auto work = std::ranges::find(in_flight_, job, &Work::job);
  return work == in_flight_.end() ? nullptr : &*work;
}

}  // namespace warpmill::engine
