#include "server/rpc/region_socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <optional>
#include <string>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/rpc/status.h"

namespace warpmill::rpc {
namespace {

// How long the listener is left alone after accept() found no descriptor free.
constexpr int kBackOffMillis = 100;

// A party is a uid.
constexpr Workers::Options kWorkers = {.max_threads = 1024, .max_per_party = 256};

absl::StatusOr<v1::LocalRequest> Parse(const Packet& packet) {
  if (packet.lost_descriptors) {
    return absl::ResourceExhaustedError("descriptor: the daemon has too many open; try again");
  }
  v1::LocalRequest request;
  if (packet.too_long || !request.ParseFromString(packet.bytes)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the packet is not a LocalRequest of at most ", Packet::kMaxBytes, " bytes"));
  }
  if (request.kind_case() == v1::LocalRequest::KIND_NOT_SET) {
    return absl::InvalidArgumentError("kind: set one of identify and attach");
  }
  if (packet.descriptors.size() != (request.has_attach() ? 1 : 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("descriptor: the packet has ", packet.descriptors.size(),
                     " in SCM_RIGHTS; send exactly one with attach, and none with identify"));
  }
  return request;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RegionSocket>> RegionSocket::Listen(
    const std::filesystem::path& path, engine::Engine& engine, const Access& access,
    Traffic& traffic) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  CHECK_LT(path.native().size(), sizeof(address.sun_path));
  path.native().copy(address.sun_path, sizeof(address.sun_path));

  Descriptor wake(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!wake.valid() || !listener.valid() ||
      bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot listen on ", path.native()));
  }
  return std::unique_ptr<RegionSocket>(
      new RegionSocket(engine, access, traffic, std::move(listener), std::move(wake)));
}

RegionSocket::RegionSocket(engine::Engine& engine, const Access& access, Traffic& traffic,
                           Descriptor listener, Descriptor wake)
    : engine_(engine),
      access_(access),
      traffic_(traffic),
      listener_(std::move(listener)),
      wake_(std::move(wake)),
      workers_(kWorkers),
      thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

void RegionSocket::Serve(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(wake_.get(), 1); });
  bool accepting = true;
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched;
    for (const Connection& each : connections_) watched.push_back({each.socket.get(), POLLIN});
    watched.push_back({wake_.get(), POLLIN});
    watched.push_back({accepting ? listener_.get() : -1, POLLIN});
    poll(watched.data(), watched.size(), accepting ? -1 : kBackOffMillis);

    // From the back, so that taking a connection leaves the indices of those to come.
    for (auto i = std::ssize(connections_) - 1; i >= 0; --i) {
      if (watched[i].revents == 0) continue;
      Connection connection = std::move(connections_[i]);
      connections_.erase(connections_.begin() + i);
      Hear(std::move(connection));
    }
    TakeBackAnswered();
    accepting = watched.back().revents == 0 || Accept();
    while (connections_.size() > kMaxConnections) connections_.erase(connections_.begin());
  }
}

bool RegionSocket::Accept() {
  Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket.valid()) return errno == EAGAIN || errno == ECONNABORTED;
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
    connections_.push_back({std::move(socket), peer.uid});
  }
  return true;
}

void RegionSocket::TakeBackAnswered() {
  eventfd_t wakes = 0;
  eventfd_read(wake_.get(), &wakes);
  Lock lock(mutex_);
  std::ranges::move(answered_, std::back_inserter(connections_));
  answered_.clear();
}

void RegionSocket::Hear(Connection connection) {
  std::optional<Packet> packet = ReceivePacket(connection.socket.get());
  if (!packet) return;
  const uid_t peer = connection.peer;
  const auto exchange =
      std::make_shared<Exchange>(Exchange{std::move(connection), *std::move(packet)});
  const auto serve = [this, exchange] { Reply(*exchange, Answer(*exchange)); };
  if (exchange->packet.descriptors.empty()) return serve();
  if (const absl::Status started = workers_.Start(peer, serve); !started.ok()) {
    Reply(*exchange, started);
  }
}

absl::Status RegionSocket::Answer(Exchange& exchange) {
  ASSIGN_OR_RETURN(const v1::LocalRequest request, Parse(exchange.packet));
  if (request.has_attach()) return Attach(request.attach(), exchange);
  RETURN_IF_ERROR(traffic_.CheckAlive());
  exchange.reply.set_token(access_.TokenFor(exchange.connection.peer));
  return absl::OkStatus();
}

// The workspace's name is proof enough. Its tenant need not be that of the peer's uid, since a
// local client may have a token of its own.
absl::Status RegionSocket::Attach(const v1::LocalRequest::Attach& request, Exchange& exchange) {
  ASSIGN_OR_RETURN(const Traffic::Pass pass, traffic_.Enter(request.workspace()));
  ASSIGN_OR_RETURN(exchange.workspace, engine_.FindWorkspace(request.workspace()));
  ASSIGN_OR_RETURN(const uint64_t handle,
                   engine_.Attach(*exchange.workspace, exchange.packet.descriptors[0].get()));
  exchange.reply.set_region(handle);
  return absl::OkStatus();
}

void RegionSocket::Reply(Exchange& exchange, const absl::Status& outcome) {
  exchange.packet = {};  // Its descriptors are closed by the time that the client hears.
  if (!outcome.ok()) *exchange.reply.mutable_error() = ToError(traffic_.Explain(outcome));

  // A client that lets its replies pile up is dropped rather than waited for.
  const std::string bytes = exchange.reply.SerializeAsString();
  if (send(exchange.connection.socket.get(), bytes.data(), bytes.size(),
           MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
    Lock lock(mutex_);
    answered_.push_back(std::move(exchange.connection));
    eventfd_write(wake_.get(), 1);
  } else if (exchange.reply.has_region()) {
    exchange.workspace->Release(exchange.reply.region());  // Nobody else could.
  }
}

}  // namespace warpmill::rpc
