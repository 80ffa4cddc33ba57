#include "server/engine/queue_pool.h"

#include "base/status.h"

namespace warpmill::engine {

absl::StatusOr<QueuePool::Lease> QueuePool::Take(const Interrupt& interrupt) {
  Lock lock(mutex_);
  RETURN_IF_ERROR(line_.Await(mutex_, interrupt, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !idle_.empty() || unmade_ > 0;
  }));
  if (idle_.empty()) {
    ASSIGN_OR_RETURN(std::unique_ptr<backend::Queue> made, device_.NewQueue());
    --unmade_;
    return Lease(*this, std::move(made));
  }
  std::unique_ptr<backend::Queue> queue = std::move(idle_.back());
  idle_.pop_back();
  return Lease(*this, std::move(queue));
}

QueuePool::Lease::~Lease() {
  if (queue_ == nullptr) return;
  Lock lock(pool_->mutex_);
  pool_->idle_.push_back(std::move(queue_));
  pool_->line_.Notify();
}

absl::Status QueuePool::Lease::Finish(absl::Status started) {
  started.Update(queue_->Wait());
  pool_->device_.allocator().Settle(*queue_);
  return started;
}

}  // namespace warpmill::engine
