#include "server/rpc/socket_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/address.h"
#include "base/status.h"

namespace warpmill::rpc {
namespace {

// A socket's address also holds a slash, the socket's name and a terminator.
constexpr size_t kMaxPathBytes =
    sizeof(sockaddr_un::sun_path) - std::max(kGrpcSocket.size(), kRegionsSocket.size()) - 2;

absl::Status CheckPrivate(const std::string& path, int directory) {
  struct stat opened{};
  struct stat named{};  // Differs for a symbolic link, which its owner can point elsewhere.
  if (fstat(directory, &opened) != 0 || lstat(path.c_str(), &named) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot examine ", path));
  }
  const uid_t owner =
      opened.st_uid == geteuid() && named.st_uid != 0 ? named.st_uid : opened.st_uid;
  if (owner != geteuid()) {
    return absl::PermissionDeniedError(absl::StrCat(path, " belongs to another user (uid ", owner,
                                                    "); give --socket_dir one of your own"));
  }
  if ((opened.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return absl::PermissionDeniedError(absl::StrFormat(
        "others can write to %s (mode %o); chmod it to 700, or give another --socket_dir", path,
        opened.st_mode & ALLPERMS));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SocketDirectory> SocketDirectory::Claim(const std::filesystem::path& path) {
  if (path.empty()) return absl::InvalidArgumentError("--socket_dir is empty; name a directory");
  const std::string name = (path / "").lexically_normal().parent_path();  // No slash at the end.
  if (name.size() > kMaxPathBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is too long for a socket directory, at ", name.size(),
                     " bytes; give --socket_dir a path of at most ", kMaxPathBytes));
  }

  std::error_code reported_below;
  std::filesystem::create_directories(std::filesystem::path(name).parent_path(), reported_below);
  if (mkdir(name.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot create the socket directory ", name));
  }
  Descriptor directory(open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory.valid()) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot open the socket directory ", name));
  }
  RETURN_IF_ERROR(CheckPrivate(name, directory.get()));
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return absl::ErrnoToStatus(errno, absl::StrCat("cannot lock ", name));
    return absl::AlreadyExistsError(absl::StrCat("another warpmilld is serving ", name,
                                                 "; stop it, or give another --socket_dir"));
  }

  SocketDirectory claim(name, std::move(directory));
  claim.RemoveSockets();
  return claim;
}

SocketDirectory::~SocketDirectory() {
  if (locked_.valid()) RemoveSockets();
}

void SocketDirectory::RemoveSockets() const {
  for (const std::string_view name : {kGrpcSocket, kRegionsSocket}) {
    std::error_code ignored;  // Whatever stays in the way makes listening fail.
    if (std::filesystem::is_socket(path_ / name, ignored)) {
      std::filesystem::remove(path_ / name, ignored);
    }
  }
}

}  // namespace warpmill::rpc
