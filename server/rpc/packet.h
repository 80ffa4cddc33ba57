// Packets that carry descriptors, on a SOCK_SEQPACKET socket.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace warpmill::rpc {

struct Packet {
  static constexpr size_t kMaxBytes = 1024;

  std::string bytes;
  std::vector<Descriptor> descriptors;
  bool too_long = false;
  // Whether descriptors were dropped, because this process has no room for more.
  bool lost_descriptors = false;
};

// The next packet of a connection that poll() found readable, or nothing if it has ended.
std::optional<Packet> ReceivePacket(int connection);

}  // namespace warpmill::rpc
