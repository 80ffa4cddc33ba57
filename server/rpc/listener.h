#pragma once

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/rpc/endpoint.h"

namespace warpmill::rpc {

// gRPC on one address, with health. Each has memory, threads and connections of its own, all
// bounded, so that a flood on one leaves the others alone. A service outlives its listener.
class Listener {
 public:
  // These two serve reflection as well.
  static absl::StatusOr<std::unique_ptr<Listener>> Local(const std::filesystem::path& directory,
                                                         grpc::Service& service);
  static absl::StatusOr<std::unique_ptr<Listener>> Remote(
      const Endpoint& endpoint, std::shared_ptr<grpc::ServerCredentials> tls,
      grpc::Service& service);
  // Health alone, in plain text.
  static absl::StatusOr<std::unique_ptr<Listener>> ForProbes(const Endpoint& endpoint);

  // Of one on TCP.
  int port() const { return port_; }

  // For good.
  void FailHealth();
  // Cuts the calls that are still open at `deadline`, and waits for their handlers.
  void Stop(std::chrono::system_clock::time_point deadline) { server_->Shutdown(deadline); }

 private:
  explicit Listener(std::shared_ptr<grpc::ServerCredentials> credentials)
      : credentials_(std::move(credentials)) {}

  absl::Status Start(grpc::ServerBuilder& builder, const std::string& address);

  const std::shared_ptr<grpc::ServerCredentials> credentials_;
  grpc::CallbackGenericService unimplemented_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace warpmill::rpc
