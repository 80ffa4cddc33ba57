#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "server/engine/engine.h"
#include "server/rpc/packet.h"
#include "server/rpc/traffic.h"

namespace warpmill::rpc {

// Serves AttachRequest, on one thread of its own, until it goes.
class RegionSocket {
 public:
  // Past this, the connection that has been silent for longest is closed.
  static constexpr size_t kMaxConnections = 2048;

  static absl::StatusOr<std::unique_ptr<RegionSocket>> Listen(const std::filesystem::path& path,
                                                              engine::Engine& engine,
                                                              Traffic& traffic);

 private:
  struct Attached {
    std::shared_ptr<engine::Workspace> workspace;
    uint64_t handle;
  };

  RegionSocket(engine::Engine& engine, Traffic& traffic, Descriptor listener, Descriptor wake);

  void Serve(const std::stop_token& stop);
  // False if the process is out of descriptors or memory.
  bool Accept();
  // False if the connection is of no more use.
  bool Answer(int connection);
  absl::StatusOr<Attached> Attach(int connection, const Packet& packet);

  engine::Engine& engine_;
  Traffic& traffic_;
  const Descriptor listener_;
  const Descriptor wake_;
  std::vector<Descriptor> connections_;  // The most recently heard from is last.
  std::jthread thread_;
};

}  // namespace warpmill::rpc
