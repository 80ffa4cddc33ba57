#include "server/rpc/traffic.h"

#include <algorithm>

namespace warpmill::rpc {
namespace {

using engine::Clock;

// How often a drain looks at the engine, which tells it nothing unasked.
constexpr std::chrono::milliseconds kPollPeriod(10);
// How long cancelled requests have to send their replies, which a client may not be reading.
constexpr std::chrono::seconds kReplyTime(1);

absl::Status Stopping() {
  return absl::UnavailableError("the daemon is stopping; try again when it is back");
}

absl::Status Restarting() {
  return absl::UnavailableError(
      "the daemon is restarting after a fault of its device; try again in a few seconds");
}

}  // namespace

bool IsFetch(const v1::RunRequest& request) {
  const auto& steps = request.plan().steps();
  return !steps.empty() && std::ranges::all_of(steps, [](const v1::Step& step) {
    return step.input().has_resident();
  });
}

absl::StatusOr<Traffic::Pass> Traffic::Enter(std::string_view fetching_from) {
  Lock lock(mutex_);
  if (phase_ == Phase::kAbandoned) return Restarting();
  if (phase_ == Phase::kCut || (phase_ == Phase::kClosed && !HasStrays(fetching_from))) {
    return Stopping();
  }
  ++inside_;
  return Pass(this);
}

void Traffic::Leave::operator()(Traffic* traffic) const {
  Lock lock(traffic->mutex_);
  traffic->last_left_ = Clock::now();
  if (--traffic->inside_ == 0) traffic->emptied_.notify_all();
}

absl::Status Traffic::Explain(absl::Status outcome) {
  if (!absl::IsCancelled(outcome) && !absl::IsInternal(outcome)) return outcome;
  Lock lock(mutex_);
  if (phase_ == Phase::kAbandoned) return Restarting();
  return phase_ == Phase::kCut && absl::IsCancelled(outcome) ? Stopping() : outcome;
}

absl::Status Traffic::CheckAlive() {
  Lock lock(mutex_);
  return phase_ == Phase::kAbandoned ? Restarting() : absl::OkStatus();
}

void Traffic::Close() {
  Lock lock(mutex_);
  phase_ = Phase::kClosed;
}

int Traffic::Drain(Clock::time_point deadline) {
  Lock lock(mutex_);
  Await(deadline, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return IsOver(); });
  phase_ = Phase::kCut;
  const int unfinished = inside_;
  engine_.CancelAll();
  // A client takes the end of its stream to mean that its memory is its own again.
  Await(Clock::time_point::max(), [&] { return engine_.jobs() == 0; });
  Await(Clock::now() + kReplyTime,
        [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return inside_ == 0; });
  return unfinished;
}

void Traffic::Abandon() {
  Lock lock(mutex_);
  phase_ = Phase::kAbandoned;
}

bool Traffic::HasStrays(std::string_view workspace) {
  const auto found = engine_.FindWorkspace(workspace);
  return found.ok() && (*found)->HasStrays();
}

bool Traffic::IsOver() {
  return inside_ == 0 && (Clock::now() - last_left_ >= kFetchGrace || !engine_.HasStrays());
}

void Traffic::Await(Clock::time_point deadline, absl::FunctionRef<bool()> done) {
  while (!done() && Clock::now() < deadline) emptied_.wait_for(mutex_, kPollPeriod);
}

}  // namespace warpmill::rpc
