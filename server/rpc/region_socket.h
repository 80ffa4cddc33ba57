#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "base/mutex.h"
#include "server/engine/engine.h"
#include "server/rpc/access.h"
#include "server/rpc/packet.h"
#include "server/rpc/traffic.h"
#include "server/rpc/workers.h"
#include "warpmill/v1/service.pb.h"

namespace warpmill::rpc {

// Serves LocalRequest until it goes. One thread reads all connections, and answers what never
// waits. A packet with descriptors goes to a worker, since pinning one, or even closing it, can
// take seconds. Its connection goes with it, so replies come in order.
class RegionSocket {
 public:
  // Past this, the connection that has been silent for longest is closed.
  static constexpr size_t kMaxConnections = 2048;

  static absl::StatusOr<std::unique_ptr<RegionSocket>> Listen(const std::filesystem::path& path,
                                                              engine::Engine& engine,
                                                              const Access& access,
                                                              Traffic& traffic);

 private:
  struct Connection {
    Descriptor socket;
    uid_t peer;
  };

  struct Exchange {
    Connection connection;
    Packet packet;
    v1::LocalReply reply;
    std::shared_ptr<engine::Workspace> workspace;  // That of `reply.region`.
  };

  RegionSocket(engine::Engine& engine, const Access& access, Traffic& traffic, Descriptor listener,
               Descriptor wake);

  void Serve(const std::stop_token& stop);
  // False if the process is out of descriptors or memory.
  bool Accept();
  void TakeBackAnswered();
  void Hear(Connection connection);

  // These run on any thread.
  absl::Status Answer(Exchange& exchange);
  absl::Status Attach(const v1::LocalRequest::Attach& request, Exchange& exchange);
  void Reply(Exchange& exchange, const absl::Status& outcome);

  engine::Engine& engine_;
  const Access& access_;
  Traffic& traffic_;
  const Descriptor listener_;
  const Descriptor wake_;
  std::vector<Connection> connections_;  // The most recently heard from is last.
  Mutex mutex_;
  std::vector<Connection> answered_ ABSL_GUARDED_BY(mutex_);
  Workers workers_;
  std::jthread thread_;
};

}  // namespace warpmill::rpc
