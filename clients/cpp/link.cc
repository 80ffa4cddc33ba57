#include "clients/cpp/link.h"

#include "base/address.h"
#include "base/status.h"
#include "base/wire.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

namespace warpmill::internal {
namespace {

// A connection with no call is not pinged, so it is closed before a middlebox can forget it.
constexpr int kIdleMillis = 60'000;

absl::StatusOr<std::shared_ptr<grpc::Channel>> NewChannel(const Endpoint& endpoint) {
  grpc::ChannelArguments arguments;
  // A connection of its own, which never inherits another's delay before reconnecting.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A cluster's https_proxy leads out of it, and not to its GPU nodes.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!endpoint.remote()) {
    return grpc::CreateCustomChannel(GrpcTarget(endpoint.directory),
                                     grpc::InsecureChannelCredentials(), arguments);
  }
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMillis);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveTimeoutMillis);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_CLIENT_IDLE_TIMEOUT_MS, kIdleMillis);
  if (endpoint.server_name.given()) arguments.SetSslTargetNameOverride(endpoint.server_name.value);
  ASSIGN_OR_RETURN(const TlsPem pem, ReadTls(endpoint.tls));
  const auto credentials = grpc::SslCredentials({.pem_root_certs = pem.authorities,
                                                 .pem_private_key = pem.key,
                                                 .pem_cert_chain = pem.certificate});
  return grpc::CreateCustomChannel("dns:///" + endpoint.host_and_port, credentials, arguments);
}

}  // namespace

Link::Context::Context(const Link& link, const Cutoff& cutoff)
    : on_stop_(cutoff.stop, [this] { TryCancel(); }) {
  set_deadline(absl::ToChronoTime(cutoff.deadline));
  if (link.token_ != nullptr) AddMetadata("authorization", "Bearer " + link.token_->Current());
}

absl::StatusOr<std::shared_ptr<const Link>> Link::Dial(const Endpoint& endpoint,
                                                       std::shared_ptr<Token> token) {
  ASSIGN_OR_RETURN(std::shared_ptr<grpc::Channel> channel, NewChannel(endpoint));
  return std::make_shared<const Link>(std::move(channel), std::move(token));
}

absl::StatusOr<v1::DescribeReply> Link::Describe(const Cutoff& cutoff) const {
  Context context(*this, cutoff);
  v1::DescribeReply reply;
  RETURN_IF_ERROR(ToStatus(stub_->Describe(&context, {}, &reply)));
  return reply;
}

}  // namespace warpmill::internal
