#include "server/rpc/server.h"

#include <prometheus/exposer.h>
#include <unistd.h>

#include <exception>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "base/status.h"
#include "server/rpc/access.h"
#include "server/rpc/caller.h"
#include "server/rpc/credentials.h"
#include "server/rpc/listener.h"
#include "server/rpc/region_socket.h"
#include "server/rpc/service.h"
#include "server/rpc/traffic.h"
#include "server/rpc/workers.h"

namespace warpmill::rpc {
namespace {

// Time for the last replies to reach their sockets. The streams still open after it are cut.
constexpr std::chrono::milliseconds kFlushTime(250);
// For the requests on workspaces' streams. A tenant's share covers all of the node's workspaces and
// jobs, so it binds only a tenant that does not read its replies.
constexpr Workers::Options kStreamWorkers = {.max_threads = 8192, .max_per_party = 2048};

absl::StatusOr<std::unique_ptr<prometheus::Exposer>> ExposeMetrics(const Endpoint& endpoint) {
  // To gRPC "[::]" includes IPv4. To this library that is spelt "+".
  const std::string address =
      endpoint.host == "[::]" ? absl::StrCat("+", endpoint.port) : absl::StrCat(endpoint);
  try {  // The library has no other way to fail.
    return std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", address, "num_threads", "4", "request_timeout_ms", "5000"});
  } catch (const std::exception&) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", endpoint, " for metrics; is it in use, or not of this machine?"));
  }
}

}  // namespace

struct Server::Parts {
  Parts(engine::Engine& engine, Policy policy)
      : engine(engine),
        access(engine.tenants(), std::move(policy), geteuid()),
        traffic(engine),
        workers(kStreamWorkers),
        local(Transport::kLocal, engine, access, traffic, workers),
        remote(Transport::kTcp, engine, access, traffic, workers) {}

  // Returns its port.
  absl::StatusOr<int> Add(absl::StatusOr<std::unique_ptr<Listener>> listener) {
    RETURN_IF_ERROR(listener.status());
    return listeners.emplace_back(*std::move(listener))->port();
  }

  void FailHealth() const {
    for (const auto& listener : listeners) listener->FailHealth();
  }

  engine::Engine& engine;
  Access access;
  Traffic traffic;
  Workers workers;
  Service local;
  Service remote;
  Endpoints endpoints;
  std::unique_ptr<prometheus::Exposer> metrics;
  std::unique_ptr<RegionSocket> regions;
  std::vector<std::unique_ptr<Listener>> listeners;
  std::jthread reloader;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(engine::Engine& engine,
                                                      const Endpoints& endpoints, ConfigFile config,
                                                      Policy policy) {
  auto server = absl::WrapUnique(new Server(std::make_unique<Parts>(engine, std::move(policy))));
  Parts& parts = *server->parts_;
  auto& [tcp, metrics, health] = parts.endpoints = endpoints;
  if (metrics) {
    ASSIGN_OR_RETURN(parts.metrics, ExposeMetrics(*metrics));
    parts.metrics->RegisterCollectable(engine.metrics());
    metrics->port = parts.metrics->GetListeningPorts().front();
  }
  if (tcp) {
    ASSIGN_OR_RETURN(tcp->port,
                     parts.Add(Listener::Remote(*tcp, TlsCredentials(parts.access), parts.remote)));
  }
  if (health) {
    ASSIGN_OR_RETURN(health->port, parts.Add(Listener::ForProbes(*health)));
  }
  parts.reloader = std::jthread(
      [&access = parts.access, config = std::move(config)](const std::stop_token& stop) mutable {
        config.Watch(stop, [&](Policy changed) { access.SetPolicy(std::move(changed)); });
      });
  return server;
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() {
  const auto deadline = std::chrono::system_clock::now() + kFlushTime;
  for (const auto& listener : parts_->listeners) listener->Stop(deadline);
}

const Server::Endpoints& Server::endpoints() const { return parts_->endpoints; }

std::string Server::config_sources() const { return parts_->access.policy()->sources; }

absl::Status Server::OpenSockets(const SocketDirectory& directory) {
  Parts& parts = *parts_;
  ASSIGN_OR_RETURN(parts.regions, RegionSocket::Listen(directory.path() / kRegionsSocket,
                                                       parts.engine, parts.access, parts.traffic));
  RETURN_IF_ERROR(directory.Publish(kRegionsSocket));
  RETURN_IF_ERROR(parts.Add(Listener::Local(directory.path(), parts.local)).status());
  return directory.Publish(kGrpcSocket);
}

int Server::Drain(std::chrono::nanoseconds timeout) {
  parts_->traffic.Close();
  parts_->FailHealth();
  return parts_->traffic.Drain(DeadlineAfter(timeout));
}

void Server::Abandon() {
  parts_->traffic.Abandon();
  parts_->FailHealth();
  std::this_thread::sleep_for(kFlushTime);
}

}  // namespace warpmill::rpc
