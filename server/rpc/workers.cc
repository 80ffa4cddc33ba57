#include "server/rpc/workers.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace warpmill::rpc {

absl::Status Workers::Start(Task task) {
  {
    Lock lock(mutex_);
    if (unfinished_ == max_threads_) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "all ", max_threads_, " threads that serve workspaces are busy; try again later"));
    }
    if (unfinished_++ == threads_.size()) {
      threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    }
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
  return absl::OkStatus();
}

void Workers::Work(const std::stop_token& stop) {
  while (Task task = AwaitTask(stop)) {
    std::move(task)();
    Lock lock(mutex_);
    --unfinished_;
  }
}

Workers::Task Workers::AwaitTask(const std::stop_token& stop) {
  Lock lock(mutex_);
  const auto any = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !tasks_.empty(); };
  if (!posted_.wait(mutex_, stop, any)) return nullptr;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

}  // namespace warpmill::rpc
