#include "server/engine/job.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/engine/metrics.h"
#include "server/engine/trace.h"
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

// The kind of a plan's one step besides inputs and maps, or of its last if it has no other.
std::string_view OperationOf(const v1::Plan& plan) {
  const auto is_plain = [](const v1::Step& step) { return step.has_input() || step.has_map(); };
  const auto& steps = plan.steps();
  if (steps.empty() || steps.size() - std::ranges::count_if(steps, is_plain) > 1) return "plan";
  const auto main = std::ranges::find_if_not(steps.begin(), steps.end() - 1, is_plain);
  const auto* kind = v1::Step::descriptor()->FindFieldByNumber(main->kind_case());
  return kind != nullptr ? kind->name() : "plan";
}

}  // namespace

Job::Job(Node& node, Metrics& metrics, std::shared_ptr<Tenant> tenant,
         std::shared_ptr<Workspace> workspace, const v1::RunRequest& request)
    : node_(node),
      metrics_(metrics),
      tenant_(std::move(tenant)),
      workspace_(std::move(workspace)),
      request_(request),
      operation_(OperationOf(request.plan())),
      holdings_(workspace_.get()) {}

absl::Status Job::Accept(Roster& roster, Caller caller) {
  const absl::Status status = Plan(roster, std::move(caller));
  return status.ok() ? status : Conclude(status);
}

absl::StatusOr<v1::RunReply> Job::Run() {
  const Trace trace(absl::StrCat(operation_, " for ", tenant_->title()).c_str());
  absl::StatusOr<v1::RunReply> reply = Execute();
  RETURN_IF_ERROR(Conclude(reply.status()));
  return reply;
}

absl::Status Job::Conclude(absl::Status outcome) {
  constexpr size_t kMaxLoggedBytes = 512;
  outcome = node_.sentry.Diagnose(outcome);
  tenant_->CountJob();
  metrics_.Count(operation_, costs_, outcome.code());
  LOG_IF(WARNING, !outcome.ok() && !absl::IsCancelled(outcome))
      << "Job failed: " << operation_ << " for " << tenant_->title() << ": " << outcome.code()
      << ": " << absl::CHexEscape(outcome.message().substr(0, kMaxLoggedBytes));
  return outcome;
}

absl::Status Job::Plan(Roster& roster, Caller caller) {
  RETURN_IF_ERROR(node_.sentry.Check());
  ASSIGN_OR_RETURN(Quota::Ticket ticket, tenant_->limits().jobs.Take());
  ticket_.emplace(std::move(ticket));
  // Outside a workspace nothing can cancel a job by its number.
  ASSIGN_OR_RETURN(Roster::Entry entry, roster.Enter(workspace_ != nullptr ? request_.job() : 0));
  interrupt_.emplace(std::move(caller), entry.stop());
  entry_.emplace(std::move(entry));

  const Trace trace("plan");
  ASSIGN_OR_RETURN(program_, node_.planner.Plan(request_, holdings_, tenant_->name()));
  if (workspace_ != nullptr) return absl::OkStatus();
  for (const auto& [i, result] : std::views::enumerate(program_->results())) {
    if (result.place != Place::kNumbers && result.place != Place::kPacked) {
      return absl::InvalidArgumentError(absl::StrCat(
          "plan.outputs[", i, "].place: only inline results need no workspace; set `workspace`"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::RunReply> Job::Execute() {
  RETURN_IF_ERROR(interrupt_->Check());
  const bool leaves_arrays =
      std::ranges::contains(program_->results(), Place::kResident, &plan::Result::place);
  Node::Wish wish = {.inputs = program_->inputs(),
                     .home = leaves_arrays ? workspace_->home() : nullptr};
  // Each attempt that gives up has learnt of a greater need, so this ends.
  while (true) {
    const Station::Visit station = node_.Choose(*tenant_, wish);
    ASSIGN_OR_RETURN(const backend::Device::Prepared kernels, Compile(station->device()));
    RETURN_IF_ERROR(holdings_.ExcludeUploads(*interrupt_));
    costs_.Charge(costs_.queue);

    ASSIGN_OR_RETURN(
        Attempt::Outcome outcome,
        Attempt(node_, *station, *tenant_, *program_, *interrupt_, costs_).Run(wish.bytes));
    if (auto* deliveries = std::get_if<std::vector<Attempt::Delivery>>(&outcome)) {
      return Reply(*station, std::move(*deliveries));
    }
    wish.bytes = std::get<Attempt::NeedsMemory>(outcome).bytes;
  }
}

absl::StatusOr<backend::Device::Prepared> Job::Compile(backend::Device& device) {
  const auto in_turn = [&](absl::FunctionRef<absl::Status()> compile) -> absl::Status {
    RETURN_IF_ERROR(interrupt_->Check());
    const Lane::Claim claim = {
        .party = tenant_.get(), .weight = tenant_->weight(), .most = tenant_->max_compiles()};
    ASSIGN_OR_RETURN(const Lane::Turn turn, node_.compilers.Take(claim, *interrupt_));
    const Trace trace("compile");
    return compile();
  };
  ASSIGN_OR_RETURN(backend::Device::Prepared prepared,
                   device.Prepare(program_->forecasts(), in_turn));
  costs_.compiles += prepared.compiles;
  costs_.Charge(costs_.compile);
  return prepared;
}

absl::StatusOr<v1::RunReply> Job::Reply(const Station& station,
                                        std::vector<Attempt::Delivery> deliveries) {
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
  FillReport(station, *reply.mutable_report());
  return reply;
}

v1::Extent Job::ExtentOf(int output, std::span<std::byte> bytes) const {
  const bool lent = program_->results()[output].place == Place::kLent;
  v1::Extent extent = lent ? request_.lent() : request_.plan().outputs(output).destination();
  if (lent) extent.set_offset(extent.offset() + (bytes.data() - program_->lent().data()));
  extent.set_size(bytes.size());
  return extent;
}

void Job::FillReport(const Station& station, v1::Report& report) const {
  report.set_device(station.device().name());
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
