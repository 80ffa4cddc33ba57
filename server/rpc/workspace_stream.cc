#include "server/rpc/workspace_stream.h"

#include <chrono>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/rpc/caller.h"
#include "server/rpc/status.h"

namespace warpmill::rpc {
namespace {

absl::StatusOr<engine::Caller> CallerOf(const v1::WorkspaceRequest& request) {
  const std::chrono::nanoseconds timeout(request.timeout_nanos());
  if (timeout.count() < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("timeout_nanos: ", timeout.count(), " is negative; give 0 for no limit"));
  }
  return timeout.count() > 0 ? engine::Caller{.deadline = DeadlineAfter(timeout)}
                             : engine::Caller{};
}

}  // namespace

WorkspaceStream::WorkspaceStream(engine::Engine& engine, engine::Workspace& workspace,
                                 Traffic& traffic, Workers& workers, Stream& stream)
    : engine_(engine),
      workspace_(workspace),
      traffic_(traffic),
      workers_(workers),
      stream_(stream),
      unanswered_(kMaxUnanswered, "unanswered requests on this stream", "read some replies first"),
      letting_go_(kMaxUnanswered, "releases and cancels", "wait for some") {}

void WorkspaceStream::Serve() {
  Exchange greeting;
  greeting.reply.set_opened(workspace_.name());
  Send(greeting);
  Lead();
  Lock lock(mutex_);
  while (busy_workers_ > 0) left_.wait(mutex_);
}

void WorkspaceStream::Lead() {
  for (bool leading = true; leading;) {
    Exchange exchange;
    if (!stream_.Read(&exchange.request)) return workspace_.Close();
    exchange.reply.set_tag(exchange.request.tag());

    const absl::StatusOr<Traffic::Pass> pass =
        traffic_.Enter(IsFetch(exchange.request.run()) ? workspace_.name() : std::string_view());
    if (const absl::Status status = Answer(exchange, pass.status()); !status.ok()) {
      *exchange.reply.mutable_error() = ToError(traffic_.Explain(status));
    }
    leading = !exchange.place.has_value();
    Send(exchange);
  }
}

absl::Status WorkspaceStream::PassLead(Exchange& exchange, Quota& places) {
  ASSIGN_OR_RETURN(Quota::Ticket place, places.Take());
  Lock lock(mutex_);
  const auto party = reinterpret_cast<Workers::Party>(workspace_.tenant().get());
  RETURN_IF_ERROR(workers_.Start(party, [this] {
    Lead();
    Lock lock(mutex_);
    if (--busy_workers_ == 0) left_.notify_one();
  }));
  ++busy_workers_;
  exchange.place.emplace(std::move(place));
  return absl::OkStatus();
}

void WorkspaceStream::Send(Exchange& exchange) {
  exchange.request.clear_kind();  // It may be large, and the client slow.
  Lock lock(write_mutex_);
  // Not earlier, or a client that reads nothing could pile up threads here; not later, or one that
  // has read its reply could still be refused.
  exchange.place.reset();
  stream_.Write(exchange.reply);  // If the stream is broken, the leader hears of it.
}

// A daemon that is stopping admits no new work, but still lets go of old.
absl::Status WorkspaceStream::Answer(Exchange& exchange, const absl::Status& admitted) {
  switch (exchange.request.kind_case()) {
    case v1::WorkspaceRequest::kRun:
      return admitted.ok() ? Run(exchange) : admitted;
    case v1::WorkspaceRequest::kAllocate:
      return admitted.ok() ? Allocate(exchange) : admitted;
    case v1::WorkspaceRequest::kRelease:
      Release(exchange);
      return absl::OkStatus();
    case v1::WorkspaceRequest::kCancel:
      return Cancel(exchange);
    case v1::WorkspaceRequest::KIND_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError("kind: set one of run, allocate, release and cancel");
}

absl::Status WorkspaceStream::Run(Exchange& exchange) {
  const v1::RunRequest& request = exchange.request.run();
  if (!request.workspace().empty() && request.workspace() != workspace_.name()) {
    return absl::InvalidArgumentError(
        "workspace: not the one that this stream opened; leave it out");
  }
  ASSIGN_OR_RETURN(engine::Caller caller, CallerOf(exchange.request));
  ASSIGN_OR_RETURN(const std::unique_ptr<engine::Job> job,
                   engine_.Accept(workspace_, request, std::move(caller)));
  if (const absl::Status passed = PassLead(exchange, unanswered_); !passed.ok()) {
    return job->Conclude(passed);
  }
  ASSIGN_OR_RETURN(*exchange.reply.mutable_ran(), job->Run());
  return absl::OkStatus();
}

absl::Status WorkspaceStream::Allocate(Exchange& exchange) {
  const v1::Allocate& request = exchange.request.allocate();
  ASSIGN_OR_RETURN(engine::Caller caller, CallerOf(exchange.request));
  RETURN_IF_ERROR(PassLead(exchange, unanswered_));
  ASSIGN_OR_RETURN(
      *exchange.reply.mutable_allocated(),
      engine_.Allocate(workspace_, request.type(), request.length(), std::move(caller)));
  return absl::OkStatus();
}

// Resident arrays go at once, so that the next request finds their memory free. Regions go once the
// lead is passed, and before the reply.
void WorkspaceStream::Release(Exchange& exchange) {
  std::vector<std::shared_ptr<memory::Region>> regions;
  for (const uint64_t handle : exchange.request.release().handles()) {
    if (auto region = workspace_.Release(handle)) regions.push_back(std::move(region));
  }
  if (!regions.empty()) PassLead(exchange, letting_go_).IgnoreError();
}

absl::Status WorkspaceStream::Cancel(Exchange& exchange) {
  const uint64_t job = exchange.request.cancel().job();
  if (job == 0) {
    return absl::InvalidArgumentError(
        "cancel.job: 0 names no job; give the number that the run has in `job`");
  }
  if (workspace_.roster().Cancel(job)) {
    PassLead(exchange, letting_go_).IgnoreError();
    workspace_.roster().AwaitEnd(job);
  }
  return absl::OkStatus();
}

}  // namespace warpmill::rpc
