#include "server/engine/lease.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/status.h"
#include "server/engine/trace.h"

namespace warpmill::engine {
namespace {

// A turn ends at the first step after either of these. Ending one idles the device for about 10 us.
// A GPU's launches return at once, so the clock alone would let a job queue minutes of work.
constexpr Clock::duration kTurnTime = std::chrono::milliseconds(2);
constexpr size_t kTurnBytes = size_t{8} << 30;

// A copy across the link goes in pieces of about a turn.
constexpr size_t kPieceBytes = size_t{128} << 20;

// Work lets its tenant's shorter work pass for some tens of times as long as it will take itself.
Clock::duration SlackFor(size_t remaining_bytes) {
  return std::min<Clock::duration>(std::chrono::nanoseconds(remaining_bytes / 16),
                                   std::chrono::seconds(1));
}

}  // namespace

Lease::~Lease() { CountTurn(); }

absl::Status Lease::Ready(size_t bytes, size_t remaining) {
  return Ready(bytes > kShortBytes ? Track::kLong : Track::kShort, bytes, remaining);
}

absl::Status Lease::Ready(Track track, size_t bytes, size_t remaining) {
  RETURN_IF_ERROR(interrupt_.Check());
  if (!TurnSuits(track)) RETURN_IF_ERROR(NextTurn(track, std::max(bytes, remaining)));
  turn_bytes_ += bytes;
  unfinished_ = true;
  return absl::OkStatus();
}

// A short step is not worth a change of lanes.
bool Lease::TurnSuits(Track track) const {
  return queue_ != nullptr && Clock::now() - turn_start_ < kTurnTime &&
         (track == Track::kShort || (track == track_ && turn_bytes_ < kTurnBytes));
}

absl::Status Lease::NextTurn(Track track, size_t remaining) {
  RETURN_IF_ERROR(Finish());
  costs_.Charge(costs_.compute);
  CountTurn();
  queue_ = nullptr;

  const Trace trace("wait for a turn");
  const Lane::Claim claim = {&tenant_, tenant_.weight(), SlackFor(remaining)};
  std::optional<Lane::Turn> old = std::move(turn_);
  turn_.reset();
  ASSIGN_OR_RETURN(Lane::Turn turn, station_.lane(track).Take(claim, interrupt_, std::move(old)));
  ASSIGN_OR_RETURN(queue_, station_.QueueOf(track, turn));
  turn_.emplace(std::move(turn));
  track_ = track;
  turn_bytes_ = 0;
  turn_start_ = costs_.Charge(costs_.queue);
  std::ranges::copy(signals_, queue_->signals().begin());
  return absl::OkStatus();
}

void Lease::CountTurn() {
  if (queue_ != nullptr) tenant_.CountDeviceTime(Clock::now() - turn_start_);
}

// Of a short copy, only the time to start it counts as copying: waiting before and after it would
// cost more than it does.
absl::Status Lease::Copy(std::byte* to, const std::byte* from, size_t size,
                         backend::Device* source) {
  const memory::Allocator& allocator = station_.device().allocator();
  Track track = Track::kLong;
  if (size <= kShortBytes) track = Track::kShort;
  else if (!allocator.Owns(from)) track = Track::kInbound;
  else if (!allocator.Owns(to)) track = Track::kOutbound;

  const Trace trace("copy");
  const size_t longest = track == Track::kLong ? size : kPieceBytes;
  for (size_t done = 0; done < size; done += longest) {
    const size_t piece = std::min(longest, size - done);
    if (track != Track::kShort) RETURN_IF_ERROR(Finish());
    RETURN_IF_ERROR(Ready(track, piece, size - done));
    costs_.Charge(costs_.compute);
    RETURN_IF_ERROR(source != nullptr ? queue_->CopyFrom(*source, to + done, from + done, piece)
                                      : queue_->Copy(to + done, from + done, piece));
    if (track != Track::kShort) RETURN_IF_ERROR(Finish());
    costs_.Charge(costs_.copy);
  }
  return absl::OkStatus();
}

absl::Status Lease::Finish(absl::Status started) {
  if (queue_ == nullptr) return started;
  if (std::exchange(unfinished_, false)) started.Update(queue_->Wait());
  station_.device().allocator().Settle(*queue_);
  std::ranges::copy(queue_->signals().first(signals_.size()), signals_.begin());
  return started;
}

}  // namespace warpmill::engine
