#include "server/rpc/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "base/memory_limit.h"
#include "base/quota.h"
#include "base/status.h"
#include "base/wire.h"

namespace warpmill::rpc {
namespace {

namespace hooks = grpc::experimental;

constexpr size_t kMiB = 1 << 20;
constexpr int kHandshakeMillis = 10'000;
constexpr int kMaxReflections = 16;
// With gRPC's two, a few busy clients have it start and end a thread for most calls.
constexpr int kMaxIdleCallThreads = 16;

struct Bounds {
  // As this fills, gRPC narrows the windows of flow control. When it is full, it cancels streams.
  size_t buffer_bytes;
  int message_bytes;
  int connections;
  int streams_per_connection;
  int threads;
};

Bounds ServiceBounds() {
  return {.buffer_bytes = std::clamp(HostMemoryLimit() / 16, 256 * kMiB, 2048 * kMiB),
          .message_bytes = kMaxMessageBytes,
          .connections = 8192,
          .streams_per_connection = 512,
          .threads = 4096};
}

constexpr Bounds kProbeBounds = {.buffer_bytes = 32 * kMiB,
                                 .message_bytes = 1024,
                                 .connections = 256,
                                 .streams_per_connection = 8,
                                 .threads = 8};

void Bound(grpc::ServerBuilder& builder, const Bounds& bounds) {
  builder
      .SetResourceQuota(
          grpc::ResourceQuota().Resize(bounds.buffer_bytes).SetMaxThreads(bounds.threads))
      .SetMaxReceiveMessageSize(bounds.message_bytes)
      .AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS, bounds.connections)
      .AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, bounds.streams_per_connection)
      .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMillis)
      // A message could inflate to a thousand times the limit.
      .SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false)
      .SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false)
      .AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
}

void SetTcpOptions(grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis)
      .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMillis)
      // A keepalive waits behind any other ping, and those have a minute by default.
      .AddChannelArgument("grpc.http2.ping_timeout_ms", kKeepaliveTimeoutMillis)
      .AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1)
      .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0)
      .AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                          kKeepaliveMillis / 2)
      // Or a second daemon on the port would silently get half of the connections.
      .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
}

// A reflection stream holds a thread and is charged to no tenant, so those past a few are
// cancelled.
class ReflectionLimit final : public hooks::ServerInterceptorFactoryInterface {
 public:
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override {
    if (!absl::NullSafeStringView(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new Holder(*call, streams_);
  }

 private:
  class Holder final : public hooks::Interceptor {
   public:
    Holder(hooks::ServerRpcInfo& call, std::shared_ptr<Quota> streams)
        : call_(call), streams_(std::move(streams)), ticket_(streams_->Take()) {}

    void Intercept(hooks::InterceptorBatchMethods* batch) override {
      constexpr auto kStart = hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA;
      if (!ticket_.ok() && batch->QueryInterceptionHookPoint(kStart)) {
        call_.server_context()->TryCancel();
      }
      batch->Proceed();
    }

   private:
    hooks::ServerRpcInfo& call_;
    const std::shared_ptr<Quota> streams_;  // A call may outlast its server.
    const absl::StatusOr<Quota::Ticket> ticket_;
  };

  const std::shared_ptr<Quota> streams_ =
      std::make_shared<Quota>(kMaxReflections, "reflection streams", "try again");
};

void Offer(grpc::ServerBuilder& builder, grpc::Service& service) {
  Bound(builder, ServiceBounds());
  builder.RegisterService(&service).SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS,
                                                        kMaxIdleCallThreads);
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> interceptors;
  interceptors.push_back(std::make_unique<ReflectionLimit>());
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
}

// Reflection is a plugin, which every builder of the process gets.
struct NoPlugins final : grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

grpc::ServerBuilder NewBuilder() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  return {};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Local(const std::filesystem::path& directory,
                                                          grpc::Service& service) {
  auto listener = absl::WrapUnique(new Listener(grpc::InsecureServerCredentials()));
  grpc::ServerBuilder builder = NewBuilder();
  Offer(builder, service);
  RETURN_IF_ERROR(listener->Start(builder, GrpcTarget(directory)));
  return listener;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Remote(
    const Endpoint& endpoint, std::shared_ptr<grpc::ServerCredentials> tls,
    grpc::Service& service) {
  auto listener = absl::WrapUnique(new Listener(std::move(tls)));
  grpc::ServerBuilder builder = NewBuilder();
  Offer(builder, service);
  SetTcpOptions(builder);
  RETURN_IF_ERROR(listener->Start(builder, absl::StrCat(endpoint)));
  return listener;
}

absl::StatusOr<std::unique_ptr<Listener>> Listener::ForProbes(const Endpoint& endpoint) {
  auto listener = absl::WrapUnique(new Listener(grpc::InsecureServerCredentials()));
  grpc::ServerBuilder builder = NewBuilder();
  Bound(builder, kProbeBounds);
  SetTcpOptions(builder);
  builder.SetOption(std::make_unique<NoPlugins>());
  builder.RegisterCallbackGenericService(&listener->unimplemented_);  // gRPC wants some service.
  RETURN_IF_ERROR(listener->Start(builder, absl::StrCat(endpoint)));
  return listener;
}

void Listener::FailHealth() { server_->GetHealthCheckService()->Shutdown(); }

absl::Status Listener::Start(grpc::ServerBuilder& builder, const std::string& address) {
  server_ = builder.AddListeningPort(address, credentials_, &port_).BuildAndStart();
  if (server_ != nullptr) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot listen on ", address, "; is it in use, or not of this machine?"));
}

}  // namespace warpmill::rpc
