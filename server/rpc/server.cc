#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "base/status.h"
#include "base/wire.h"
#include "server/rpc/caller.h"
#include "server/rpc/region_socket.h"
#include "server/rpc/service.h"
#include "server/rpc/traffic.h"

namespace warpmill::rpc {
namespace {

constexpr int kMaxCallThreads = 4096;
// With gRPC's two, a few busy clients have it start and end a thread for most calls.
constexpr int kMaxIdleCallThreads = 16;
// Time for the last replies to reach their sockets. The streams still open after it are cut.
constexpr std::chrono::milliseconds kFlushTime(250);

}  // namespace

struct Server::Parts {
  explicit Parts(engine::Engine& engine) : traffic(engine), service(engine, traffic) {}

  Traffic traffic;
  Service service;
  std::unique_ptr<RegionSocket> regions;
  std::unique_ptr<grpc::Server> grpc;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const SocketDirectory& directory,
                                                      engine::Engine& engine) {
  auto parts = std::make_unique<Parts>(engine);
  ASSIGN_OR_RETURN(parts->regions,
                   RegionSocket::Listen(directory.path() / kRegionsSocket, engine, parts->traffic));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  parts->grpc =
      grpc::ServerBuilder()
          .AddListeningPort(GrpcTarget(directory.path()), grpc::InsecureServerCredentials())
          .RegisterService(&parts->service)
          .SetMaxReceiveMessageSize(kMaxMessageBytes)
          .SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCallThreads))
          .SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleCallThreads)
          .BuildAndStart();
  if (parts->grpc == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", (directory.path() / kGrpcSocket).native()));
  }
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { parts_->grpc->Shutdown(std::chrono::system_clock::now() + kFlushTime); }

int Server::Drain(std::chrono::nanoseconds timeout) {
  parts_->traffic.Close();
  parts_->grpc->GetHealthCheckService()->Shutdown();
  return parts_->traffic.Drain(DeadlineAfter(timeout));
}

}  // namespace warpmill::rpc
