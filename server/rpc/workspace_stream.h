#pragma once

#include <condition_variable>
#include <optional>

#include "absl/status/status.h"
#include "base/mutex.h"
#include "base/quota.h"
#include "server/engine/engine.h"
#include "server/rpc/traffic.h"
#include "server/rpc/workers.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::rpc {

// Serves one OpenWorkspace call.
//
// One thread at a time leads: it reads requests, and does the part of each that never waits, so
// that handles are looked up and released, and jobs entered and cancelled, in the order sent.
// Before it waits, it passes the lead to a worker and keeps the request. So a job is read, run and
// answered by one thread, with no wake-up on its path, and Cancel is still heard.
class WorkspaceStream {
 public:
  using Stream = grpc::ServerReaderWriter<v1::WorkspaceReply, v1::WorkspaceRequest>;

  // Of `run` and `allocate` requests. More are refused, since not reading them would hide a Cancel.
  static constexpr int kMaxUnanswered = 256;

  WorkspaceStream(engine::Engine& engine, engine::Workspace& workspace, Traffic& traffic,
                  Workers& workers, Stream& stream);

  // Returns when the stream has ended, and all its requests with it.
  void Serve();

 private:
  struct Exchange {
    v1::WorkspaceRequest request;
    v1::WorkspaceReply reply;
    // Its place among the unanswered, if its thread has passed on the lead.
    std::optional<Quota::Ticket> place;
  };

  void Lead();
  absl::Status PassLead(Exchange& exchange, Quota& places);
  void Send(Exchange& exchange);

  absl::Status Answer(Exchange& exchange, const absl::Status& admitted);
  absl::Status Run(Exchange& exchange);
  absl::Status Allocate(Exchange& exchange);
  void Release(Exchange& exchange);
  absl::Status Cancel(Exchange& exchange);

  engine::Engine& engine_;
  engine::Workspace& workspace_;
  Traffic& traffic_;
  Workers& workers_;
  Stream& stream_;
  Quota unanswered_;
  // Of `release` and `cancel` requests, which are never refused: past this, the leader waits
  // itself.
  Quota letting_go_;

  Mutex write_mutex_;
  Mutex mutex_;
  std::condition_variable_any left_;
  int busy_workers_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpmill::rpc
