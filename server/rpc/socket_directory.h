#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace warpmill::rpc {

// One daemon's claim on the directory that holds its sockets. It ends with this object, or with the
// process, however that dies.
class SocketDirectory {
 public:
  // Creates the directory if need be, and removes the sockets that a dead daemon left. Fails if
  // another daemon is using it, or if another user could put their own sockets in our place.
  // `group`, a name or a number, may enter it, unless that is empty. Comes before any thread.
  static absl::StatusOr<SocketDirectory> Claim(const std::filesystem::path& path,
                                               const std::string& group);

  SocketDirectory(SocketDirectory&&) = default;
  SocketDirectory& operator=(SocketDirectory&&) = delete;
  // Removes the sockets.
  ~SocketDirectory();

  // Short enough for both sockets.
  const std::filesystem::path& path() const { return path_; }

  // Opens a new socket to the group, if there is one. Until then, it is as the umask left it.
  absl::Status Publish(std::string_view socket) const;

  // For a process that exits without destroying this.
  void RemoveSockets() const;

 private:
  SocketDirectory(std::filesystem::path path, Descriptor locked)
      : path_(std::move(path)), locked_(std::move(locked)) {}

  std::filesystem::path path_;
  Descriptor locked_;
  std::optional<gid_t> group_;
};

}  // namespace warpmill::rpc
