#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/sync_stream.h>

#include <chrono>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/quota.h"
#include "server/engine/engine.h"
#include "server/rpc/traffic.h"
#include "server/rpc/workers.h"
#include "server/rpc/workspace_stream.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::rpc {

// The calls of service.proto. Each has a thread to itself.
class Service final : public v1::Warpmill::Service {
 public:
  // Upload and Download streams. Each holds one message's worth of memory.
  static constexpr int kMaxTransfers = 256;
  static constexpr int kMaxWorkers = 4096;
  static constexpr std::chrono::seconds kWorkerIdleTime{10};

  Service(engine::Engine& engine, Traffic& traffic);

  grpc::Status Run(grpc::ServerContext* context, const v1::RunRequest* request,
                   v1::RunReply* reply) override;
  grpc::Status OpenWorkspace(grpc::ServerContext* context,
                             WorkspaceStream::Stream* stream) override;
  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadReply* reply) override;
  grpc::Status Download(grpc::ServerContext* context, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::DownloadReply>* writer) override;
  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* request,
                        v1::DescribeReply* reply) override;

 private:
  // Handles a call that a drain waits for. `fetching_from` is as in Traffic::Enter().
  grpc::Status Admit(std::string_view fetching_from, absl::FunctionRef<absl::Status()> handle);

  engine::Engine& engine_;
  Traffic& traffic_;
  Quota transfers_;
  Workers workers_;
};

}  // namespace warpmill::rpc
