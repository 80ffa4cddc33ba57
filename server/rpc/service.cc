#include "server/rpc/service.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/quota.h"
#include "base/status.h"
#include "base/wire.h"
#include "server/rpc/caller.h"
#include "server/rpc/credentials.h"
#include "server/rpc/status.h"

namespace warpmill::rpc {
namespace {

absl::Status StoppedReading() { return absl::CancelledError("the client stopped reading"); }

// Both transfers visit the engine once for each message. While they wait for the client, they hold
// neither a queue nor the array.

absl::StatusOr<uint64_t> ReceiveArray(engine::Engine& engine, engine::Tenant& tenant,
                                      const engine::Caller& caller,
                                      grpc::ServerReader<v1::UploadRequest>& reader) {
  ASSIGN_OR_RETURN(const Quota::Ticket ticket, tenant.limits().transfers.Take());
  v1::UploadRequest chunk;
  if (!reader.Read(&chunk)) return 0;
  ASSIGN_OR_RETURN(const auto workspace, engine.FindWorkspace(chunk.workspace(), &tenant));
  const uint64_t resident = chunk.resident();
  uint64_t written = 0;
  do {
    if ((!chunk.workspace().empty() && chunk.workspace() != workspace->name()) ||
        (chunk.resident() != 0 && chunk.resident() != resident)) {
      return absl::InvalidArgumentError(
          "resident: not the array that the first message named; use a stream for each array");
    }
    RETURN_IF_ERROR(engine.Write(*workspace, resident, chunk.offset(),
                                 std::as_bytes(std::span(chunk.data())), caller));
    written += chunk.data().size();
  } while (reader.Read(&chunk));
  return written;
}

absl::Status SendArray(engine::Engine& engine, engine::Tenant& tenant, const engine::Caller& caller,
                       const v1::DownloadRequest& request,
                       grpc::ServerWriter<v1::DownloadReply>& writer) {
  ASSIGN_OR_RETURN(const Quota::Ticket ticket, tenant.limits().transfers.Take());
  ASSIGN_OR_RETURN(const auto workspace, engine.FindWorkspace(request.workspace(), &tenant));
  ASSIGN_OR_RETURN(
      const uint64_t size,
      engine::Engine::Measure(*workspace, request.resident(), request.offset(),
                              request.has_size() ? std::optional(request.size()) : std::nullopt));
  v1::DownloadReply chunk;
  std::string& data = *chunk.mutable_data();
  for (uint64_t sent = 0; sent < size; sent += data.size()) {
    data.resize(std::min<uint64_t>(kChunkBytes, size - sent));
    RETURN_IF_ERROR(engine.Read(*workspace, request.resident(), request.offset() + sent,
                                std::as_writable_bytes(std::span(data)), caller));
    if (!writer.Write(chunk)) return StoppedReading();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Access::Identity> Service::Identify(grpc::ServerContext& context) {
  RETURN_IF_ERROR(traffic_.CheckAlive());
  return access_.Identify(CredentialsOf(context, transport_));
}

absl::Status Service::Admit(grpc::ServerContext& context, std::string_view fetching_from,
                            Handler handle) {
  ASSIGN_OR_RETURN(const Access::Identity identity, Identify(context));
  ASSIGN_OR_RETURN(const Traffic::Pass pass, traffic_.Enter(fetching_from));
  return traffic_.Explain(handle(identity));
}

absl::Status Service::AnswerRun(grpc::ServerContext& context, RunStream& stream) {
  ASSIGN_OR_RETURN(const Access::Identity identity, Identify(context));
  ASSIGN_OR_RETURN(const Quota::Ticket ticket, identity.tenant->limits().run_calls.Take());
  v1::RunRequest request;
  if (!stream.Read(&request)) return absl::InvalidArgumentError("the call holds no RunRequest");
  ASSIGN_OR_RETURN(const Traffic::Pass pass,
                   traffic_.Enter(IsFetch(request) ? request.workspace() : std::string_view()));
  const absl::StatusOr<v1::RunReply> reply =
      engine_.Run(identity.tenant, request, CallerOf(context));
  RETURN_IF_ERROR(traffic_.Explain(reply.status()));
  return stream.Write(*reply) ? absl::OkStatus() : StoppedReading();
}

grpc::Status Service::StreamedRun(grpc::ServerContext* context, RunStream* stream) {
  return ToGrpc(AnswerRun(*context, *stream));
}

// A drain waits for the stream's requests, and not for the stream.
grpc::Status Service::OpenWorkspace(grpc::ServerContext* context, WorkspaceStream::Stream* stream) {
  Access::Identity holder;
  engine::Engine::OwnedWorkspace workspace;
  const auto open = [&](const Access::Identity& identity) -> absl::Status {
    holder = identity;
    ASSIGN_OR_RETURN(workspace, engine_.OpenWorkspace(identity.tenant));
    return absl::OkStatus();
  };
  if (const absl::Status opened = Admit(*context, {}, open); !opened.ok()) return ToGrpc(opened);
  const Access::Lease lease(access_, holder, [context] { context->TryCancel(); });
  WorkspaceStream(engine_, *workspace, traffic_, workers_, *stream).Serve();
  return grpc::Status::OK;
}

grpc::Status Service::Upload(grpc::ServerContext* context,
                             grpc::ServerReader<v1::UploadRequest>* reader,
                             v1::UploadReply* reply) {
  const auto upload = [&](const Access::Identity& identity) -> absl::Status {
    ASSIGN_OR_RETURN(const uint64_t size,
                     ReceiveArray(engine_, *identity.tenant, CallerOf(*context), *reader));
    reply->set_size(size);
    return absl::OkStatus();
  };
  return ToGrpc(Admit(*context, {}, upload));
}

grpc::Status Service::Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                               grpc::ServerWriter<v1::DownloadReply>* writer) {
  const auto download = [&](const Access::Identity& identity) {
    return SendArray(engine_, *identity.tenant, CallerOf(*context), *request, *writer);
  };
  return ToGrpc(Admit(*context, request->workspace(), download));
}

grpc::Status Service::Describe(grpc::ServerContext* context, const v1::DescribeRequest*,
                               v1::DescribeReply* reply) {
  const absl::StatusOr<Access::Identity> identity = Identify(*context);
  if (identity.ok()) *reply = engine_.Describe(identity->tenant.get());
  return ToGrpc(identity.status());
}

}  // namespace warpmill::rpc
