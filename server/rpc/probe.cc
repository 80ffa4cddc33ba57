#include "server/rpc/probe.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <chrono>

#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "health.grpc.pb.h"

namespace warpmill::rpc {

absl::Status Probe(const std::filesystem::path& directory) {
  namespace health = grpc::health::v1;
  constexpr std::chrono::seconds kTimeout(3);

  health::Health::Stub stub(
      grpc::CreateChannel(GrpcTarget(directory), grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kTimeout);
  health::HealthCheckResponse reply;
  if (const grpc::Status status = stub.Check(&context, {}, &reply); !status.ok()) {
    return absl::UnavailableError(
        absl::StrCat("no daemon answers at ", directory.native(), ": ", status.error_message()));
  }
  if (reply.status() == health::HealthCheckResponse::SERVING) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("the daemon at ", directory.native(), " is stopping or restarting"));
}

}  // namespace warpmill::rpc
