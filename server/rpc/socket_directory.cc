#include "server/rpc/socket_directory.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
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

absl::StatusOr<gid_t> FindGroup(const std::string& name) {
  if (gid_t number = 0; absl::SimpleAtoi(name, &number)) return number;
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  return absl::NotFoundError(
      absl::StrCat("--socket_group: there is no group \"", name, "\"; give a name or a number"));
}

absl::Status Share(const std::filesystem::path& path, gid_t group, mode_t mode) {
  if (chown(path.c_str(), static_cast<uid_t>(-1), group) == 0 && chmod(path.c_str(), mode) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(
      errno, absl::StrCat("--socket_group: cannot open ", path.native(), " to group ", group,
                          ", which the daemon must be a member of"));
}

// A group must be able to pass through them.
void CreateParents(const std::filesystem::path& path) {
  const mode_t before = umask(S_IWGRP | S_IWOTH);
  std::error_code ignored;  // Creating `path` then fails too.
  std::filesystem::create_directories(path.parent_path(), ignored);
  umask(before);
}

}  // namespace

absl::StatusOr<SocketDirectory> SocketDirectory::Claim(const std::filesystem::path& path,
                                                       const std::string& group) {
  if (path.empty()) return absl::InvalidArgumentError("--socket_dir is empty; name a directory");
  const std::string name = (path / "").lexically_normal().parent_path();  // No slash at the end.
  if (name.size() > kMaxPathBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is too long for a socket directory, at ", name.size(),
                     " bytes; give --socket_dir a path of at most ", kMaxPathBytes));
  }

  CreateParents(name);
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
  if (!group.empty()) {
    ASSIGN_OR_RETURN(claim.group_, FindGroup(group));
    RETURN_IF_ERROR(Share(name, *claim.group_, S_IRWXU | S_IRGRP | S_IXGRP));
  }
  return claim;
}

absl::Status SocketDirectory::Publish(std::string_view socket) const {
  if (!group_) return absl::OkStatus();
  return Share(path_ / socket, *group_, S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP);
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
