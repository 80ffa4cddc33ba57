#include "server/engine/job.h"

#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/plan/planner.h"
#include "server/plan/wire.h"

namespace warpmill::engine {
namespace {

using Place = plan::Result::Place;

int64_t Nanos(Clock::duration duration) { return std::chrono::nanoseconds(duration).count(); }

absl::Status TooLargeForInline(int output, int64_t length, plan::Type type) {
  return absl::ResourceExhaustedError(absl::StrCat(
      "plan.outputs[", output, "]: ", length, " elements of ", type, " do not fit in the ",
      Placement::kMaxInlineBytes, " bytes of a reply; in a workspace they would stay resident"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Job>> Job::Accept(Station& station, Quota::Ticket ticket,
                                                 Roster::Entry entry, const v1::RunRequest& request,
                                                 std::shared_ptr<Workspace> workspace,
                                                 Caller caller) {
  std::unique_ptr<Job> job(new Job(station, std::move(ticket), request, std::move(workspace),
                                   std::move(entry), std::move(caller)));
  RETURN_IF_ERROR(job->Plan());
  return job;
}

Job::Job(Station& station, Quota::Ticket ticket, const v1::RunRequest& request,
         std::shared_ptr<Workspace> workspace, Roster::Entry entry, Caller caller)
    : station_(station),
      request_(request),
      workspace_(std::move(workspace)),
      entry_(std::move(entry)),
      ticket_(std::move(ticket)),
      interrupt_(std::move(caller), entry_.stop()),
      holdings_(workspace_.get()) {}

absl::Status Job::Plan() {
  ASSIGN_OR_RETURN(program_, plan::MakeProgram(request_, holdings_));
  if (workspace_ != nullptr) return absl::OkStatus();
  for (int i = 0; const plan::Result& result : program_->results()) {
    if (result.place != Place::kNumbers && result.place != Place::kPacked) {
      return absl::InvalidArgumentError(absl::StrCat(
          "plan.outputs[", i, "].place: only inline results need no workspace; set `workspace`"));
    }
    ++i;
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::RunReply> Job::Run() {
  RETURN_IF_ERROR(interrupt_.Check());
  ASSIGN_OR_RETURN(costs_.compiles, station_.device.Prepare(program_->operations()));
  costs_.Charge(costs_.compile);
  RETURN_IF_ERROR(holdings_.ExcludeUploads(interrupt_));
  costs_.Charge(costs_.queue);

  // Each attempt that gives up has learnt of a need beyond its share, so this ends.
  Attempt::Outcome outcome = Attempt::NeedsMemory{0};
  while (const auto* need = std::get_if<Attempt::NeedsMemory>(&outcome)) {
    ASSIGN_OR_RETURN(outcome, Attempt(station_, *program_, interrupt_, costs_).Run(need->bytes));
  }
  return Reply(std::get<std::vector<Attempt::Delivery>>(std::move(outcome)));
}

absl::StatusOr<v1::RunReply> Job::Reply(std::vector<Attempt::Delivery> deliveries) {
  v1::RunReply reply;
  std::vector<Workspace::Object> kept;
  for (int i = 0; i < std::ssize(deliveries); ++i) {
    const plan::Result& result = program_->results()[i];
    auto& [length, place] = deliveries[i];
    v1::Array& array = *reply.add_outputs();
    array.set_type(plan::ToWire(result.type));
    array.set_length(length);
    array.set_scalar(result.scalar);
    if (auto* resident = std::get_if<std::shared_ptr<Resident>>(&place)) {
      if (workspace_ == nullptr) return TooLargeForInline(i, length, result.type);
      kept.emplace_back(std::move(*resident));
      array.set_resident(0);  // Handles come last, when nothing else can fail.
    } else if (const auto* shared = std::get_if<std::span<std::byte>>(&place)) {
      *array.mutable_shared() = ExtentOf(i, *shared);
    } else if (auto& bytes = std::get<std::string>(place); result.place == Place::kPacked) {
      array.set_packed(std::move(bytes));
    } else {
      *array.mutable_numbers() = plan::ToNumbers(std::as_bytes(std::span(bytes)), result.type);
    }
  }
  if (!kept.empty()) {
    ASSIGN_OR_RETURN(const std::vector<uint64_t> handles, workspace_->Add(std::move(kept)));
    auto handle = handles.begin();
    for (int i = 0; i < reply.outputs_size(); ++i) {
      if (!reply.outputs(i).has_resident()) continue;
      if (program_->results()[i].place != Place::kResident) workspace_->MarkStray(*handle);
      reply.mutable_outputs(i)->set_resident(*handle++);
    }
  }
  FillReport(*reply.mutable_report());
  return reply;
}

v1::Extent Job::ExtentOf(int output, std::span<std::byte> bytes) const {
  const bool lent = program_->results()[output].place == Place::kLent;
  v1::Extent extent = lent ? request_.lent() : request_.plan().outputs(output).destination();
  if (lent) extent.set_offset(extent.offset() + (bytes.data() - program_->lent().data()));
  extent.set_size(bytes.size());
  return extent;
}

void Job::FillReport(v1::Report& report) const {
  report.set_device(station_.device.name());
  report.set_queue_nanos(Nanos(costs_.queue));
  report.set_compile_nanos(Nanos(costs_.compile));
  report.set_copy_nanos(Nanos(costs_.copy));
  report.set_compute_nanos(Nanos(costs_.compute));
  report.set_stages(program_->stage_count());
  report.set_launches(costs_.launches);
  report.set_compiles(costs_.compiles);
  report.set_peak_bytes(static_cast<int64_t>(costs_.peak_bytes));
}

}  // namespace warpmill::engine
