#include "server/rpc/region_socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/rpc/status.h"
#include "warpmill/v1/service.pb.h"

namespace warpmill::rpc {
namespace {

// How long the listener is left alone after accept() found no descriptor free.
constexpr int kBackOffMillis = 100;

absl::Status CheckPeer(int connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return absl::ErrnoToStatus(errno, "SO_PEERCRED");
  }
  if (peer.uid == geteuid()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("this daemon serves only uid ", geteuid(), ", and you are uid ", peer.uid));
}

absl::StatusOr<v1::AttachRequest> Parse(const Packet& packet) {
  if (packet.lost_descriptors) {
    return absl::ResourceExhaustedError("descriptor: the daemon has too many open; try again");
  }
  v1::AttachRequest request;
  if (packet.too_long || !request.ParseFromString(packet.bytes)) {
    return absl::InvalidArgumentError(absl::StrCat("the packet is not an AttachRequest of at most ",
                                                   Packet::kMaxBytes, " bytes"));
  }
  if (packet.descriptors.size() != 1) {
    return absl::InvalidArgumentError(absl::StrCat("descriptor: the packet has ",
                                                   packet.descriptors.size(),
                                                   " in SCM_RIGHTS; send exactly one"));
  }
  return request;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RegionSocket>> RegionSocket::Listen(
    const std::filesystem::path& path, engine::Engine& engine, Traffic& traffic) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  CHECK_LT(path.native().size(), sizeof(address.sun_path));
  path.native().copy(address.sun_path, sizeof(address.sun_path));

  Descriptor wake(eventfd(0, EFD_CLOEXEC));
  Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!wake.valid() || !listener.valid() ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot listen on ", path.native()));
  }
  return std::unique_ptr<RegionSocket>(
      new RegionSocket(engine, traffic, std::move(listener), std::move(wake)));
}

RegionSocket::RegionSocket(engine::Engine& engine, Traffic& traffic, Descriptor listener,
                           Descriptor wake)
    : engine_(engine),
      traffic_(traffic),
      listener_(std::move(listener)),
      wake_(std::move(wake)),
      thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

void RegionSocket::Serve(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(wake_.get(), 1); });
  bool accepting = true;
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched;
    for (const Descriptor& connection : connections_) watched.push_back({connection.get(), POLLIN});
    watched.push_back({wake_.get(), POLLIN});
    watched.push_back({accepting ? listener_.get() : -1, POLLIN});
    poll(watched.data(), watched.size(), accepting ? -1 : kBackOffMillis);

    // From the back, so that moving a connection leaves the indices of those to come.
    for (auto i = std::ssize(connections_) - 1; i >= 0; --i) {
      if (watched[i].revents == 0) continue;
      Descriptor connection = std::move(connections_[i]);
      connections_.erase(connections_.begin() + i);
      if (Answer(connection.get())) connections_.push_back(std::move(connection));
    }
    accepting = watched.back().revents == 0 || Accept();
  }
}

bool RegionSocket::Accept() {
  Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection.valid()) return errno == EAGAIN || errno == ECONNABORTED;
  if (connections_.size() == kMaxConnections) connections_.erase(connections_.begin());
  connections_.push_back(std::move(connection));
  return true;
}

bool RegionSocket::Answer(int connection) {
  std::optional<Packet> packet = ReceivePacket(connection);
  if (!packet) return false;
  const absl::StatusOr<Attached> attached = Attach(connection, *packet);
  packet.reset();  // Its descriptors are closed by the time that the client hears.

  v1::AttachReply reply;
  if (attached.ok()) reply.set_region(attached->handle);
  else *reply.mutable_error() = ToError(attached.status());
  // A client that lets its replies pile up is dropped rather than waited for.
  const std::string bytes = reply.SerializeAsString();
  if (send(connection, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) return true;
  if (attached.ok()) attached->workspace->Release(attached->handle);  // Nobody else could.
  return false;
}

absl::StatusOr<RegionSocket::Attached> RegionSocket::Attach(int connection, const Packet& packet) {
  RETURN_IF_ERROR(CheckPeer(connection));
  ASSIGN_OR_RETURN(const v1::AttachRequest request, Parse(packet));
  ASSIGN_OR_RETURN(const Traffic::Pass pass, traffic_.Enter(request.workspace()));
  ASSIGN_OR_RETURN(const auto workspace, engine_.FindWorkspace(request.workspace()));
  ASSIGN_OR_RETURN(const uint64_t handle, engine_.Attach(*workspace, packet.descriptors[0].get()));
  return Attached{workspace, handle};
}

}  // namespace warpmill::rpc
