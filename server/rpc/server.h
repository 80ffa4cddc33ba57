#pragma once

#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "server/engine/engine.h"
#include "server/rpc/socket_directory.h"

namespace warpmill::rpc {

// Serves an engine on both sockets of a directory. Those two outlive it.
class Server {
 public:
  // The sockets get their permissions from the umask. The gRPC one opens last, so a daemon is ready
  // once that accepts.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const SocketDirectory& directory,
                                                       engine::Engine& engine);
  // Cancels whatever is still in flight, and waits for it to stop.
  ~Server();

  // Fails health checks, refuses new work, and waits for what is in flight. Cancels what is left
  // after `timeout`, waits for that to stop, and returns how many requests it was.
  int Drain(std::chrono::nanoseconds timeout);

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace warpmill::rpc
