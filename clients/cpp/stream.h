#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/link.h"
#include "clients/cpp/workspace.h"

namespace warpmill::internal {

// Matches the replies on a workspace's stream to the threads that wait for them. Thread-safe. What
// is not described here is as in Workspace.
class Stream final : grpc::ClientBidiReactor<v1::WorkspaceRequest, v1::WorkspaceReply> {
 public:
  explicit Stream(const Link& link) : link_(link), context_(link, {}) {}

  // Called once, before all else. Gives the workspace's name.
  absl::StatusOr<std::string> Open(absl::Time deadline);
  void Close();

  absl::Status status() const;
  bool ending() const;
  // Sets ending(), until the daemon next serves a request.
  void ExpectEnd();

  absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request, const Cutoff& cutoff,
                                          std::shared_ptr<Stake> stake);
  void Release(uint64_t handle);
  absl::Status AwaitReleases(absl::Time deadline);

 private:
  static constexpr uint64_t kUnasked = 0;  // The tag of the first reply.

  // Guarded by `mutex_`, but never destroyed under it, since dropping `stake` may call Release().
  struct Pending {
    std::optional<v1::WorkspaceReply> reply;
    bool abandoned = false;
    std::condition_variable_any changed;
    std::shared_ptr<Stake> stake;
  };

  // Gives the request's tag, which is also a job's number.
  uint64_t Send(v1::WorkspaceRequest request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Cancel(uint64_t job);
  // Waits once on `changed`, unless the stream has ended or the deadline passed.
  absl::Status Wait(std::condition_variable_any& changed, absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::WorkspaceReply> Await(Pending& pending, absl::Time deadline);
  void Deliver(v1::WorkspaceReply reply);

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnDone(const grpc::Status& status) override;

  const Link& link_;
  Link::Context context_;
  v1::WorkspaceReply incoming_;

  mutable Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  bool writable_ ABSL_GUARDED_BY(mutex_) = true;
  bool done_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<uint64_t> releasing_ ABSL_GUARDED_BY(mutex_);  // The tags of unanswered releases.
  std::condition_variable_any finished_;                  // The stream has, or a release.
  uint64_t last_tag_ ABSL_GUARDED_BY(mutex_) = kUnasked;
  // The first is being written.
  std::deque<v1::WorkspaceRequest> outgoing_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, std::shared_ptr<Pending>> pending_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::internal
