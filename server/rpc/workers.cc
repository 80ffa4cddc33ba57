#include "server/rpc/workers.h"

#include <pthread.h>

#include <memory>
#include <system_error>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::rpc {

Workers::~Workers() {
  Lock lock(mutex_);
  closing_ = true;
  for (Worker* worker : idle_) worker->posted.notify_one();
  while (threads_ > 0) ended_.wait(mutex_);
}

absl::Status Workers::Start(Party party, Task task) {
  Lock lock(mutex_);
  if (const auto busy = busy_.find(party);
      busy != busy_.end() && busy->second == options_.max_per_party) {
    return absl::ResourceExhaustedError(
        absl::StrCat("your requests hold ", busy->second,
                     " threads, which is the limit; wait for some replies"));
  }
  if (idle_.empty()) {
    RETURN_IF_ERROR(StartThread(party, std::move(task)));
  } else {
    idle_.back()->party = party;
    idle_.back()->task = std::move(task);
    idle_.back()->posted.notify_one();
    idle_.pop_back();
  }
  ++busy_[party];
  return absl::OkStatus();
}

size_t Workers::threads() const {
  Lock lock(mutex_);
  return threads_;
}

// Not a std::thread, which can fail only by throwing.
absl::Status Workers::StartThread(Party party, Task task) {
  if (threads_ == options_.max_threads) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "all ", options_.max_threads, " threads for such requests are busy; try again later"));
  }
  std::unique_ptr<Worker> worker(new Worker{*this, party, std::move(task)});
  pthread_t thread;
  if (const int error = pthread_create(&thread, nullptr, Work, worker.get()); error != 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start a thread beside the ", threads_, " for such requests (",
                     std::generic_category().message(error), "); send fewer requests at once"));
  }
  std::ignore = worker.release();
  pthread_detach(thread);
  ++threads_;
  return absl::OkStatus();
}

void* Workers::Work(void* owned_worker) {
  const std::unique_ptr<Worker> worker(static_cast<Worker*>(owned_worker));
  do {
    std::exchange(worker->task, nullptr)();
  } while (worker->home.AwaitTask(*worker));
  return nullptr;
}

bool Workers::AwaitTask(Worker& worker) {
  Lock lock(mutex_);
  if (--busy_[worker.party] == 0) busy_.erase(worker.party);
  idle_.push_back(&worker);
  worker.posted.wait_for(mutex_, options_.idle_time, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return worker.task != nullptr || closing_;
  });
  if (worker.task != nullptr) return true;
  std::erase(idle_, &worker);
  if (--threads_ == 0) ended_.notify_one();
  return false;
}

}  // namespace warpmill::rpc
