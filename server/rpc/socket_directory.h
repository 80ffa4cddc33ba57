#pragma once

#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace warpmill::rpc {

// One daemon's claim on the directory that holds its sockets. It ends with this object, or with the
// process, however that dies.
class SocketDirectory {
 public:
  // Creates the directory if need be, and removes the sockets that a dead daemon left. Fails if
  // another daemon is using it, or if another user could put their own sockets in our place.
  static absl::StatusOr<SocketDirectory> Claim(const std::filesystem::path& path);

  SocketDirectory(SocketDirectory&&) = default;
  SocketDirectory& operator=(SocketDirectory&&) = delete;
  // Removes the sockets.
  ~SocketDirectory();

  // Short enough for both sockets.
  const std::filesystem::path& path() const { return path_; }

  // For a process that exits without destroying this.
  void RemoveSockets() const;

 private:
  SocketDirectory(std::filesystem::path path, Descriptor locked)
      : path_(std::move(path)), locked_(std::move(locked)) {}

  std::filesystem::path path_;
  Descriptor locked_;
};

}  // namespace warpmill::rpc
