#include "server/rpc/service.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"
#include "base/wire.h"
#include "server/rpc/caller.h"
#include "server/rpc/status.h"

namespace warpmill::rpc {
namespace {

// Both transfers visit the engine once for each message. While they wait for the client, they hold
// neither a queue nor the array.

absl::StatusOr<uint64_t> ReceiveArray(engine::Engine& engine, const engine::Caller& caller,
                                      grpc::ServerReader<v1::UploadRequest>& reader) {
  v1::UploadRequest chunk;
  if (!reader.Read(&chunk)) return 0;
  ASSIGN_OR_RETURN(const auto workspace, engine.FindWorkspace(chunk.workspace()));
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

absl::Status SendArray(engine::Engine& engine, const engine::Caller& caller,
                       const v1::DownloadRequest& request,
                       grpc::ServerWriter<v1::DownloadReply>& writer) {
  ASSIGN_OR_RETURN(const auto workspace, engine.FindWorkspace(request.workspace()));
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
    if (!writer.Write(chunk)) return absl::CancelledError("the client stopped reading");
  }
  return absl::OkStatus();
}

}  // namespace

Service::Service(engine::Engine& engine, Traffic& traffic)
    : engine_(engine),
      traffic_(traffic),
      transfers_(kMaxTransfers, "uploads and downloads", "try again when some have ended"),
      workers_(kMaxWorkers, kWorkerIdleTime) {}

grpc::Status Service::Admit(std::string_view fetching_from,
                            absl::FunctionRef<absl::Status()> handle) {
  const absl::StatusOr<Traffic::Pass> pass = traffic_.Enter(fetching_from);
  return ToGrpc(pass.ok() ? traffic_.Explain(handle()) : pass.status());
}

grpc::Status Service::Run(grpc::ServerContext* context, const v1::RunRequest* request,
                          v1::RunReply* reply) {
  return Admit(IsFetch(*request) ? request->workspace() : std::string_view(),
               [&]() -> absl::Status {
                 ASSIGN_OR_RETURN(*reply, engine_.Run(*request, CallerOf(*context)));
                 return absl::OkStatus();
               });
}

grpc::Status Service::OpenWorkspace(grpc::ServerContext*, WorkspaceStream::Stream* stream) {
  // A drain waits for the stream's requests, and not for the stream.
  engine::Engine::OwnedWorkspace workspace;
  const grpc::Status opened = Admit({}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(workspace, engine_.OpenWorkspace());
    return absl::OkStatus();
  });
  if (opened.ok()) WorkspaceStream(engine_, *workspace, traffic_, workers_, *stream).Serve();
  return opened;
}

grpc::Status Service::Upload(grpc::ServerContext* context,
                             grpc::ServerReader<v1::UploadRequest>* reader,
                             v1::UploadReply* reply) {
  return Admit({}, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Quota::Ticket ticket, transfers_.Take());
    ASSIGN_OR_RETURN(const uint64_t size, ReceiveArray(engine_, CallerOf(*context), *reader));
    reply->set_size(size);
    return absl::OkStatus();
  });
}

grpc::Status Service::Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                               grpc::ServerWriter<v1::DownloadReply>* writer) {
  return Admit(request->workspace(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Quota::Ticket ticket, transfers_.Take());
    return SendArray(engine_, CallerOf(*context), *request, *writer);
  });
}

grpc::Status Service::Describe(grpc::ServerContext*, const v1::DescribeRequest*,
                               v1::DescribeReply* reply) {
  const engine::Engine::Usage usage = engine_.usage();
  v1::DescribeReply::Device& device = *reply->add_devices();
  device.set_name(usage.device);
  device.set_capacity_bytes(static_cast<int64_t>(usage.memory.capacity));
  device.set_used_bytes(static_cast<int64_t>(usage.memory.used));
  device.set_held_bytes(static_cast<int64_t>(usage.memory.held));
  reply->set_workspaces(usage.workspaces);
  reply->set_regions(usage.regions);
  reply->set_region_bytes(usage.region_bytes);
  reply->set_jobs(usage.jobs);
  return grpc::Status::OK;
}

}  // namespace warpmill::rpc
