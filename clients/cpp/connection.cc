#include "clients/cpp/connection.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"

namespace warpmill::internal {
namespace {

constexpr absl::Duration kFirstPause = absl::Milliseconds(2);
constexpr absl::Duration kLongestPause = absl::Milliseconds(100);

bool MayPass(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(Endpoint endpoint,
                                                             size_t max_idle_bytes) {
  static std::atomic<uint64_t> clients = 0;
  ASSIGN_OR_RETURN(std::shared_ptr<Workspace> workspace,
                   Workspace::Open(endpoint, ++clients, absl::Now() + endpoint.connect_timeout));
  return std::make_shared<Connection>(std::move(endpoint), std::move(workspace), max_idle_bytes);
}

Connection::Connection(Endpoint endpoint, std::shared_ptr<Workspace> workspace,
                       size_t max_idle_bytes)
    : endpoint_(std::move(endpoint)),
      pool_(endpoint_.remote() ? nullptr : std::make_shared<Pool>(max_idle_bytes)),
      workspace_(std::move(workspace)) {}

Connection::~Connection() {
  workspace_->Close();
  if (pool_ != nullptr) pool_->StopKeeping();
}

absl::StatusOr<std::shared_ptr<Workspace>> Connection::Current(const Cutoff& cutoff) {
  if (Lock lock(mutex_); !workspace_->ending()) return workspace_;

  const Cutoff patience = cutoff.Within(endpoint_.connect_timeout);
  absl::Status failure;
  for (absl::Duration pause = kFirstPause; patience.status().ok(); pause *= 2) {
    absl::StatusOr<std::shared_ptr<Workspace>> workspace = Replace(patience);
    if (!MayPass(workspace.status())) return workspace;
    // A last try that ran out of time says less than the one before.
    if (failure.ok() || absl::IsUnavailable(workspace.status())) failure = workspace.status();
    absl::SleepFor(std::min({pause, kLongestPause, patience.deadline - absl::Now()}));
  }
  if (const absl::Status reached = cutoff.status(); !reached.ok()) {
    return absl::Status(reached.code(), absl::StrCat("gave up waiting for the daemon that was lost",
                                                     failure.ok() ? "" : ": ", failure.message()));
  }
  if (Lock lock(mutex_); workspace_->status().ok()) return workspace_;  // It did not end after all.
  return absl::UnavailableError(absl::StrCat("lost the daemon, and it is not back after ",
                                             absl::FormatDuration(endpoint_.connect_timeout), ": ",
                                             failure.message()));
}

absl::StatusOr<std::shared_ptr<Workspace>> Connection::Replace(const Cutoff& cutoff) {
  std::shared_ptr<Workspace> lost;
  {
    Lock lock(mutex_);
    if (!workspace_->ending()) return workspace_;
    if (workspace_->status().ok()) return absl::UnavailableError("it is stopping or restarting");
    if (std::exchange(dialling_, true)) return absl::DeadlineExceededError("it has not answered");
    lost = workspace_;
  }
  lost->Close();
  // The next daemon may have no room for a large region, and a small job must not depend on one.
  if (pool_ != nullptr) pool_->RetireAll();
  absl::StatusOr<std::shared_ptr<Workspace>> opened =
      Workspace::Open(endpoint_, lost->lineage(), cutoff.deadline);
  Lock lock(mutex_);
  dialling_ = false;
  if (opened.ok()) workspace_ = *opened;
  return opened;
}

}  // namespace warpmill::internal
