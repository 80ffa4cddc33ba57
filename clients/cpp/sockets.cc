#include "clients/cpp/sockets.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/descriptor.h"

namespace warpmill::internal {
namespace {

// Like a system call, returns false and sets errno.
bool Connect(const Descriptor& connection, const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return connection.valid() &&
         TEMP_FAILURE_RETRY(connect(connection.get(), generic, sizeof address)) == 0;
}

bool Send(const Descriptor& connection, std::string& packet, std::optional<int> descriptor) {
  iovec data{packet.data(), packet.size()};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  if (descriptor) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &*descriptor, sizeof(int));
  }
  return TEMP_FAILURE_RETRY(sendmsg(connection.get(), &message, MSG_NOSIGNAL)) >= 0;
}

void SetDeadline(const Descriptor& connection, absl::Time deadline) {
  if (deadline == absl::InfiniteFuture()) return;
  const timeval limit = absl::ToTimeval(std::max(deadline - absl::Now(), absl::Microseconds(1)));
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &limit, sizeof limit);
  }
}

}  // namespace

absl::Status Probe(const std::filesystem::path& directory) {
  const Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // EAGAIN is a listener with a full backlog.
  if (Connect(connection, directory / kGrpcSocket) || errno == EAGAIN) return absl::OkStatus();
  const int error = errno;
  return {absl::ErrnoToStatusCode(error), std::generic_category().message(error)};
}

absl::StatusOr<std::string> Exchange(const std::filesystem::path& socket, std::string packet,
                                     std::optional<int> descriptor, absl::Time deadline) {
  const Descriptor connection(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!connection.valid()) return absl::ErrnoToStatus(errno, "cannot open a socket");
  SetDeadline(connection, deadline);
  if (Connect(connection, socket) && Send(connection, packet, descriptor)) {
    char reply[4096];
    const ssize_t size = TEMP_FAILURE_RETRY(recv(connection.get(), reply, sizeof reply, 0));
    if (size > 0) return std::string(reply, size);
    if (size == 0) errno = ECONNRESET;
  }
  const int error = errno;
  if (error == EAGAIN) {
    return absl::DeadlineExceededError(absl::StrCat("no answer in time from ", socket.native()));
  }
  return absl::UnavailableError(absl::StrCat("cannot reach the daemon at ", socket.native(), ": ",
                                             std::generic_category().message(error)));
}

}  // namespace warpmill::internal
