#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/sync_stream.h>

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/engine.h"
#include "server/rpc/access.h"
#include "server/rpc/traffic.h"
#include "server/rpc/workers.h"
#include "server/rpc/workspace_stream.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::rpc {

// The calls of service.proto, on one transport. Each has a thread to itself.
class Service final : public v1::Warpmill::WithStreamedUnaryMethod_Run<v1::Warpmill::Service> {
 public:
  using RunStream = grpc::ServerUnaryStreamer<v1::RunRequest, v1::RunReply>;

  Service(Transport transport, engine::Engine& engine, Access& access, Traffic& traffic,
          Workers& workers)
      : transport_(transport),
        engine_(engine),
        access_(access),
        traffic_(traffic),
        workers_(workers) {}

  // It reads and writes its messages itself, so that its tenant is charged while they travel.
  grpc::Status StreamedRun(grpc::ServerContext* context, RunStream* stream) override;
  grpc::Status OpenWorkspace(grpc::ServerContext* context,
                             WorkspaceStream::Stream* stream) override;
  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadReply* reply) override;
  grpc::Status Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::DownloadReply>* writer) override;
  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* request,
                        v1::DescribeReply* reply) override;

 private:
  using Handler = absl::FunctionRef<absl::Status(const Access::Identity&)>;

  absl::StatusOr<Access::Identity> Identify(grpc::ServerContext& context);
  // Handles a call that a drain waits for. `fetching_from` is as in Traffic::Enter().
  absl::Status Admit(grpc::ServerContext& context, std::string_view fetching_from, Handler handle);
  absl::Status AnswerRun(grpc::ServerContext& context, RunStream& stream);

  const Transport transport_;
  engine::Engine& engine_;
  Access& access_;
  Traffic& traffic_;
  Workers& workers_;
};

}  // namespace warpmill::rpc
