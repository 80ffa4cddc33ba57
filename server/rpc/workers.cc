#include "server/rpc/workers.h"

#include <pthread.h>

#include <memory>
#include <system_error>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpmill::rpc {

Workers::~Workers() {
  Lock lock(mutex_);
  closing_ = true;
  for (Worker* worker : idle_) worker->posted.notify_one();
  while (threads_ > 0) ended_.wait(mutex_);
}

absl::Status Workers::Start(Task task) {
  Lock lock(mutex_);
  if (idle_.empty()) return StartThread(std::move(task));
  idle_.back()->task = std::move(task);
  idle_.back()->posted.notify_one();
  idle_.pop_back();
  return absl::OkStatus();
}

size_t Workers::threads() const {
  Lock lock(mutex_);
  return threads_;
}

// Not a std::thread, which can fail only by throwing.
absl::Status Workers::StartThread(Task task) {
  if (threads_ == max_threads_) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "all ", max_threads_, " threads that serve workspaces are busy; try again later"));
  }
  std::unique_ptr<Worker> worker(new Worker{*this, std::move(task)});
  pthread_t thread;
  if (const int error = pthread_create(&thread, nullptr, Work, worker.get()); error != 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot start a thread beside the ", threads_, " that serve workspaces (",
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
  idle_.push_back(&worker);
  worker.posted.wait_for(mutex_, idle_time_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return worker.task != nullptr || closing_;
  });
  if (worker.task != nullptr) return true;
  std::erase(idle_, &worker);
  if (--threads_ == 0) ended_.notify_one();
  return false;
}

}  // namespace warpmill::rpc
