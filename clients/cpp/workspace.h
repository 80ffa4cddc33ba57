// The client's end of a workspace: all that goes over the daemon's two sockets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "warpmill/v1/service.pb.h"

namespace warpmill::internal {

// Thread-safe. An interface only so that gRPC's headers are compiled once.
class Workspace {
 public:
  // What a request does if its deadline passes before the daemon has answered.
  struct Lateness {
    // Waits for the answer all the same.
    bool wait = false;
    // Otherwise the handles in the answer are released when it comes, and this is kept until then.
    // The caller holds a reference of its own throughout the call.
    std::shared_ptr<const void> keep;
  };

  static absl::StatusOr<std::shared_ptr<Workspace>> Open(const std::filesystem::path& directory,
                                                         absl::Time deadline);
  virtual ~Workspace() = default;

  // Ends the workspace. The opener must call this before it lets go: other references may be
  // dropped on gRPC's threads, which cannot wait for the stream to end.
  virtual void Close() = 0;
  // OK until the workspace has ended.
  virtual absl::Status status() const = 0;

  // Sends a request on the workspace's stream. A reply that is an error becomes a status.
  virtual absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request, absl::Time deadline,
                                                  Lateness lateness) = 0;
  // Does not wait.
  virtual void Release(uint64_t handle) = 0;
  // Returns once the daemon has confirmed every Release() so far.
  virtual absl::Status AwaitReleases(absl::Time deadline) = 0;

  // Gives the handle of a sealed memfd's region.
  virtual absl::StatusOr<uint64_t> Attach(int memfd, absl::Time deadline) = 0;
  virtual absl::Status Upload(uint64_t resident, std::span<const std::byte> from,
                              absl::Time deadline) = 0;
  virtual absl::Status Download(uint64_t resident, std::span<std::byte> to,
                                absl::Time deadline) = 0;
  virtual absl::StatusOr<v1::DescribeReply> Describe(absl::Time deadline) = 0;
};

// Owns a region's or a resident array's handle.
class Handle {
 public:
  Handle(std::weak_ptr<Workspace> workspace, uint64_t value)
      : workspace_(std::move(workspace)), value_(value) {}
  Handle(Handle&&) = default;
  ~Handle() {
    if (const auto workspace = workspace_.lock()) workspace->Release(value_);
  }

  // Fails if the handle is another workspace's.
  absl::StatusOr<uint64_t> In(const Workspace& workspace) const {
    if (workspace_.lock().get() == &workspace) return value_;
    return absl::NotFoundError("a resident array is of use only to the client that made it");
  }
  uint64_t value() const { return value_; }

 private:
  std::weak_ptr<Workspace> workspace_;
  uint64_t value_;
};

inline absl::Status ToStatus(const v1::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

}  // namespace warpmill::internal
