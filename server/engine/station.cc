#include "server/engine/station.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace warpmill::engine {

Station::Station(int index, backend::Device& device, const Options& options)
    : index_(index),
      device_(device),
      memory_(device.allocator().usage().capacity, [this] { idle_timer_.Touch(); }),
      tracks_{Queues(options.short_steps), Queues(1), Queues(1), Queues(1)},
      idle_timer_(options.trim_after, [this] { TrimIfIdle(); }) {}

absl::StatusOr<backend::Queue*> Station::QueueOf(Track track, const Lane::Turn& turn) {
  std::unique_ptr<backend::Queue>& queue = tracks_[std::to_underlying(track)].by_slot[turn.slot()];
  if (queue == nullptr) {
    using Priority = backend::Device::Priority;
    ASSIGN_OR_RETURN(
        queue, device_.NewQueue(track == Track::kShort ? Priority::kUrgent : Priority::kNormal));
  }
  return queue.get();
}

Station::Visit Station::Enter() {
  ++load_;
  return Visit(this);
}

std::optional<Clock::time_point> Station::OldestTurn() const {
  std::optional<Clock::time_point> oldest;
  for (const Queues& track : tracks_) {
    if (const auto since = track.lane.OldestTurn())
      oldest = std::min(*since, oldest.value_or(*since));
  }
  return oldest;
}

// If a job holds memory, its end starts the timer again.
void Station::TrimIfIdle() {
  if (memory_.state().job_bytes == 0) device_.allocator().Trim();
}

}  // namespace warpmill::engine
