#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/backend/device.h"
#include "server/engine/interrupt.h"
#include "server/engine/waiting_line.h"

namespace warpmill::engine {

// Lends a device's queues, first come first served, and so bounds how much runs on it at once.
// Thread-safe. It outlives its leases.
class QueuePool {
 public:
  // Its holder waits for nothing but the device, and leaves no work on the queue.
  class Lease {
   public:
    Lease(Lease&&) = default;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    backend::Queue& operator*() const { return *queue_; }
    backend::Queue* operator->() const { return queue_.get(); }

    // Waits for all work so far, also if starting the last of it failed as `started` says, and
    // lets other queues have the memory that was freed on this one. Returns the first error.
    absl::Status Finish(absl::Status started = absl::OkStatus());

   private:
    friend class QueuePool;
    Lease(QueuePool& pool, std::unique_ptr<backend::Queue> queue)
        : pool_(&pool), queue_(std::move(queue)) {}

    QueuePool* pool_;
    std::unique_ptr<backend::Queue> queue_;
  };

  // Makes up to `size` queues, as they are needed.
  QueuePool(backend::Device& device, int size) : device_(device), unmade_(size) {}

  absl::StatusOr<Lease> Take(const Interrupt& interrupt);

 private:
  backend::Device& device_;
  Mutex mutex_;
  int unmade_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<backend::Queue>> idle_ ABSL_GUARDED_BY(mutex_);
  WaitingLine line_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
