#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/engine.h"
#include "server/rpc/config_file.h"
#include "server/rpc/endpoint.h"
#include "server/rpc/policy.h"
#include "server/rpc/socket_directory.h"

namespace warpmill::rpc {

// Serves an engine on the sockets of a directory, and on the network. Those two outlive it.
class Server {
 public:
  struct Endpoints {
    std::optional<Endpoint> tcp;
    std::optional<Endpoint> metrics;
    std::optional<Endpoint> health;
  };

  // Listens on `endpoints`. `policy` is what `config` loaded, and its changes are followed.
  static absl::StatusOr<std::unique_ptr<Server>> Start(engine::Engine& engine,
                                                       const Endpoints& endpoints,
                                                       ConfigFile config, Policy policy);
  // Cancels whatever is still in flight, and waits for it to stop.
  ~Server();

  // With the ports that they got.
  const Endpoints& endpoints() const;
  // Those of the policy in force, for ConfigFile::Resume().
  std::string config_sources() const;

  // Called once. The gRPC socket opens last, so a daemon is ready once that accepts.
  absl::Status OpenSockets(const SocketDirectory& directory);

  // Fails health checks, refuses new work, and waits for what is in flight. Cancels what is left
  // after `timeout`, waits for that to stop, and returns how many requests it was.
  int Drain(std::chrono::nanoseconds timeout);

  // For when a device is lost. Fails health checks and all requests, and gives the replies a moment
  // to leave. It waits for no job, so the process must then end without destroying this.
  void Abandon();

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace warpmill::rpc
