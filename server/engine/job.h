#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/quota.h"
#include "server/backend/device.h"
#include "server/engine/attempt.h"
#include "server/engine/costs.h"
#include "server/engine/holdings.h"
#include "server/engine/interrupt.h"
#include "server/engine/node.h"
#include "server/engine/roster.h"
#include "server/engine/tenant.h"
#include "server/engine/workspace.h"
#include "server/plan/program.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::engine {

class Metrics;

// A request, from its plan to its reply. The job has ended, and holds nothing, once this goes.
class Job {
 public:
  // `workspace` may be null.
  Job(Node& node, Metrics& metrics, std::shared_ptr<Tenant> tenant,
      std::shared_ptr<Workspace> workspace, const v1::RunRequest& request);

  // Counts the job, enters it in `roster`, and plans it. It never waits.
  absl::Status Accept(Roster& roster, Caller caller);
  // Called once, if it was accepted.
  absl::StatusOr<v1::RunReply> Run();

  // Records the end of a job, in the metrics and, if it failed, in the log. Returns `outcome` as
  // the caller should hear it. Accept() and Run() do this themselves.
  absl::Status Conclude(absl::Status outcome);

 private:
  absl::Status Plan(Roster& roster, Caller caller);
  absl::StatusOr<v1::RunReply> Execute();
  absl::StatusOr<backend::Device::Prepared> Compile(backend::Device& device);
  absl::StatusOr<v1::RunReply> Reply(const Station& station,
                                     std::vector<Attempt::Delivery> deliveries);
  v1::Extent ExtentOf(int output, std::span<std::byte> bytes) const;
  void FillReport(const Station& station, v1::Report& report) const;

  Node& node_;
  Metrics& metrics_;
  const std::shared_ptr<Tenant> tenant_;
  const std::shared_ptr<Workspace> workspace_;
  const v1::RunRequest& request_;
  const std::string_view operation_;
  std::optional<Roster::Entry> entry_;  // Goes after all that follows: Cancel waits for it.
  std::optional<Quota::Ticket> ticket_;
  std::optional<Interrupt> interrupt_;
  Costs costs_;
  Holdings holdings_;
  std::optional<plan::Program> program_;
};

}  // namespace warpmill::engine
