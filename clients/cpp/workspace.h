// The client's end of a workspace: all that goes over the daemon's sockets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/endpoint.h"
#include "warpmill/v1/service.pb.h"

namespace warpmill::internal {

// The memory that a job may touch until the daemon has answered, deadline or not.
class Stake {
 public:
  virtual ~Stake() = default;
  // The daemon will never confirm that the job has ended. Must not call the workspace.
  virtual void Forfeit() = 0;
};

// Thread-safe. An interface only so that few files compile gRPC's headers.
class Workspace {
 public:
  // What a request does if its deadline passes before the daemon has answered.
  struct Lateness {
    // Waits for the answer all the same.
    bool wait = false;
    // Otherwise the handles in the answer are released when it comes, and this is kept until then.
    // The caller holds a reference of its own throughout the call.
    std::shared_ptr<Stake> stake;
  };

  // Tries once. The workspaces that one client opens in turn have one `lineage`.
  static absl::StatusOr<std::shared_ptr<Workspace>> Open(const Endpoint& endpoint, uint64_t lineage,
                                                         absl::Time deadline);
  virtual ~Workspace() = default;

  // Ends the workspace. The opener must call this before it lets go: other references may be
  // dropped on gRPC's threads, which cannot wait for the stream to end.
  virtual void Close() = 0;
  // OK until the workspace has ended.
  virtual absl::Status status() const = 0;
  // Whether it has, or the daemon's last answer says that it soon will.
  virtual bool ending() const = 0;
  virtual uint64_t lineage() const = 0;

  // Sends a request on the workspace's stream. A reply that is an error becomes a status.
  virtual absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request,
                                                  const Cutoff& cutoff, Lateness lateness) = 0;
  // Does not wait.
  virtual void Release(uint64_t handle) = 0;
  // Returns once the daemon has confirmed every Release() so far.
  virtual absl::Status AwaitReleases(absl::Time deadline) = 0;

  // Gives the handle of a sealed memfd's region. Not for a remote daemon.
  virtual absl::StatusOr<uint64_t> Attach(int memfd, absl::Time deadline) = 0;
  virtual absl::Status Upload(uint64_t resident, std::span<const std::byte> from,
                              const Cutoff& cutoff) = 0;
  virtual absl::Status Download(uint64_t resident, std::span<std::byte> to,
                                const Cutoff& cutoff) = 0;
  virtual absl::StatusOr<v1::DescribeReply> Describe(const Cutoff& cutoff) = 0;
};

// Owns a region's or a resident array's handle.
class Handle {
 public:
  Handle(const std::shared_ptr<Workspace>& workspace, uint64_t value)
      : workspace_(workspace), lineage_(workspace->lineage()), value_(value) {}
  Handle(const Handle&) = delete;
  ~Handle() {
    if (const auto workspace = workspace_.lock()) workspace->Release(value_);
  }

  bool IsIn(const std::shared_ptr<Workspace>& workspace) const {
    return !workspace_.owner_before(workspace) && !workspace.owner_before(workspace_);
  }
  // For a resident array: its value, or why it means nothing in this workspace.
  absl::StatusOr<uint64_t> In(const std::shared_ptr<Workspace>& workspace) const;
  uint64_t value() const { return value_; }

 private:
  const std::weak_ptr<Workspace> workspace_;
  const uint64_t lineage_;
  const uint64_t value_;
};

absl::Status LostDaemon(std::string_view why);

inline absl::Status ToStatus(const v1::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

}  // namespace warpmill::internal
