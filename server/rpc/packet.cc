#include "server/rpc/packet.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace warpmill::rpc {
namespace {

// The most that Linux lets one packet carry. With room for all, none is dropped for want of it.
constexpr size_t kMaxDescriptors = 253;

bool HungUp(int connection) {
  pollfd watch = {.fd = connection, .events = POLLRDHUP};
  return poll(&watch, 1, 0) != 0;
}

}  // namespace

std::optional<Packet> ReceivePacket(int connection) {
  std::array<char, Packet::kMaxBytes> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))> control;
  iovec data = {.iov_base = bytes.data(), .iov_len = bytes.size()};
  msghdr message = {.msg_iov = &data,
                    .msg_iovlen = 1,
                    .msg_control = control.data(),
                    .msg_controllen = control.size()};
  const ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (size < 0) return std::nullopt;

  Packet packet = {.bytes = std::string(bytes.data(), size),
                   .too_long = (message.msg_flags & MSG_TRUNC) != 0,
                   .lost_descriptors = (message.msg_flags & MSG_CTRUNC) != 0};
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(part) + offset, sizeof(int));
      packet.descriptors.emplace_back(descriptor);
    }
  }
  // An empty packet reads just as the end of the connection does.
  if (size == 0 && HungUp(connection)) return std::nullopt;
  return packet;
}

}  // namespace warpmill::rpc
