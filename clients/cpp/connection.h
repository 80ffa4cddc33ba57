// What the copies of a Client share.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/endpoint.h"
#include "clients/cpp/pool.h"
#include "clients/cpp/workspace.h"

namespace warpmill::internal {

// A workspace, which is replaced when it is lost, and the shared memory that outlives it.
// Thread-safe.
class Connection {
 public:
  static absl::StatusOr<std::shared_ptr<Connection>> Open(Endpoint endpoint, size_t max_idle_bytes);

  Connection(Endpoint endpoint, std::shared_ptr<Workspace> workspace, size_t max_idle_bytes);
  Connection(const Connection&) = delete;
  ~Connection();

  // The workspace for a call that starts now. If the last one is lost, this waits for a daemon
  // until the connect timeout has passed.
  absl::StatusOr<std::shared_ptr<Workspace>> Current(const Cutoff& cutoff);

  // Null for a remote daemon.
  const std::shared_ptr<Pool>& pool() const { return pool_; }

 private:
  // One try, unless another thread is making one. A workspace is replaced only after it has ended.
  absl::StatusOr<std::shared_ptr<Workspace>> Replace(const Cutoff& cutoff);

  const Endpoint endpoint_;
  const std::shared_ptr<Pool> pool_;

  Mutex mutex_;
  std::shared_ptr<Workspace> workspace_ ABSL_GUARDED_BY(mutex_);
  bool dialling_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace warpmill::internal
