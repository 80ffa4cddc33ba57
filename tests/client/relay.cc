#include "tests/client/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <atomic>
#include <iterator>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace warpmill {
namespace {

struct Loopback : sockaddr_in {
  explicit Loopback(int port)
      : sockaddr_in{
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}} {}
  sockaddr* generic() { return reinterpret_cast<sockaddr*>(this); }
};

// An accepted socket inherits the option from its listener.
Descriptor NewSocket() {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  PCHECK(setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
  return made;
}

}  // namespace

struct Relay::Pipe {
  Pipe(Descriptor front, Descriptor back) : front(std::move(front)), back(std::move(back)) {}
  ~Pipe() { Cut(); }

  void Cut() const {
    shutdown(front.get(), SHUT_RDWR);
    shutdown(back.get(), SHUT_RDWR);
  }

  void Pump(int from, int to) {
    std::vector<char> piece(1 << 16);
    for (ssize_t size = 0; (size = recv(from, piece.data(), piece.size(), 0)) > 0;) {
      bytes += size;
      if (send(to, piece.data(), size, MSG_NOSIGNAL) != size) break;
    }
    Cut();
  }

  const Descriptor front;
  const Descriptor back;
  std::atomic<int64_t> bytes = 0;
  const std::jthread inwards{[this] { Pump(front.get(), back.get()); }};
  const std::jthread outwards{[this] { Pump(back.get(), front.get()); }};
};

ReservedPort::ReservedPort() : socket(NewSocket()) {
  Loopback bound(0);
  socklen_t size = sizeof bound;
  PCHECK(bind(socket.get(), bound.generic(), size) == 0);
  PCHECK(getsockname(socket.get(), bound.generic(), &size) == 0);
  address = absl::StrCat("127.0.0.1:", ntohs(bound.sin_port));
}

Relay::Relay(std::vector<std::string> backends) : backends_(std::move(backends)) {
  PCHECK(listen(port_.socket.get(), SOMAXCONN) == 0);
  acceptor_ = std::jthread([this] { Accept(); });
}

Relay::~Relay() { shutdown(port_.socket.get(), SHUT_RDWR); }

void Relay::Accept() {
  for (;;) {
    Descriptor front(accept4(port_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!front.valid()) return;
    Lock lock(mutex_);
    const std::string& backend = backends_[turn_++ % backends_.size()];
    Loopback target(std::stoi(backend.substr(backend.rfind(':') + 1)));
    Descriptor back = NewSocket();
    if (connect(back.get(), target.generic(), sizeof target) != 0) continue;
    pipes_.emplace_back(std::move(front), std::move(back));
  }
}

void Relay::SetBackends(std::vector<std::string> backends) {
  Lock lock(mutex_);
  backends_ = std::move(backends);
  turn_ = 0;
}

void Relay::Cut(size_t connection) {
  Lock lock(mutex_);
  CHECK_LT(connection, pipes_.size());
  std::next(pipes_.begin(), static_cast<ptrdiff_t>(connection))->Cut();
}

std::vector<int64_t> Relay::Traffic() const {
  Lock lock(mutex_);
  std::vector<int64_t> traffic;
  for (const Pipe& pipe : pipes_) traffic.push_back(pipe.bytes);
  return traffic;
}

}  // namespace warpmill
