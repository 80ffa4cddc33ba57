// One call of Client::Run: moving a plan's inputs to the daemon and its results back.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "clients/cpp/pool.h"
#include "clients/cpp/workspace.h"
#include "warpmill/client.h"

namespace warpmill::internal {

// What the copies of a Client share.
struct Connection {
  Connection(std::shared_ptr<Workspace> opened, size_t max_idle_bytes)
      : workspace(std::move(opened)), pool(std::make_shared<Pool>(workspace, max_idle_bytes)) {}
  Connection(const Connection&) = delete;
  ~Connection() {
    workspace->Close();
    pool->StopKeeping();
  }

  // Takes over the handle in a reply.
  Resident Adopt(const v1::Array& array) const;
  // Pooled memory, with unspecified contents. `size` is in bytes.
  absl::StatusOr<AnyBuffer> Allocate(Type type, size_t size, absl::Time deadline) const;

  const std::shared_ptr<Workspace> workspace;
  const std::shared_ptr<Pool> pool;
};

// Of the options' two limits, only `deadline` is read.
absl::StatusOr<std::vector<Result>> RunJob(const Connection& connection,
                                           std::span<const Output> outputs,
                                           const CallOptions& options);

}  // namespace warpmill::internal
