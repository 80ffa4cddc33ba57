#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/quota.h"
#include "server/engine/attempt.h"
#include "server/engine/costs.h"
#include "server/engine/holdings.h"
#include "server/engine/interrupt.h"
#include "server/engine/roster.h"
#include "server/engine/station.h"
#include "server/engine/workspace.h"
#include "server/plan/program.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::engine {

// A request, from its plan to its reply. The job has ended, and holds nothing, once this goes.
class Job {
 public:
  // As Engine::Accept(), which has counted the job and entered it in a roster.
  static absl::StatusOr<std::unique_ptr<Job>> Accept(Station& station, Quota::Ticket ticket,
                                                     Roster::Entry entry,
                                                     const v1::RunRequest& request,
                                                     std::shared_ptr<Workspace> workspace,
                                                     Caller caller);

  // Called once.
  absl::StatusOr<v1::RunReply> Run();

 private:
  Job(Station& station, Quota::Ticket ticket, const v1::RunRequest& request,
      std::shared_ptr<Workspace> workspace, Roster::Entry entry, Caller caller);

  absl::Status Plan();
  absl::StatusOr<v1::RunReply> Reply(std::vector<Attempt::Delivery> deliveries);
  v1::Extent ExtentOf(int output, std::span<std::byte> bytes) const;
  void FillReport(v1::Report& report) const;

  Station& station_;
  const v1::RunRequest& request_;
  const std::shared_ptr<Workspace> workspace_;
  const Roster::Entry entry_;  // Goes after all that follows: Cancel waits for it.
  const Quota::Ticket ticket_;
  const Interrupt interrupt_;
  Costs costs_;
  Holdings holdings_;
  std::optional<plan::Program> program_;
};

}  // namespace warpmill::engine
