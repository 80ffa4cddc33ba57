#include "server/engine/sentry.h"

#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/sleep.h"

namespace warpmill::engine {

Sentry::Sentry(const std::deque<Station>& stations, const Options& options)
    : stations_(stations), on_fault_(options.on_fault) {
  if (!options.stuck_after) return;
  patrol_ = std::jthread(
      [this, limit = *options.stuck_after](const std::stop_token& stop) { Patrol(limit, stop); });
}

absl::Status Sentry::Check() const {
  if (!raised_) return absl::OkStatus();
  return absl::UnavailableError(
      "a device has failed, so the daemon is restarting, and resident arrays are lost; try again");
}

absl::Status Sentry::Diagnose(const absl::Status& outcome) {
  if (absl::IsInternal(outcome)) Examine();
  return outcome.ok() || !raised_ ? outcome : Check();
}

void Sentry::Examine() {
  for (const Station& station : stations_) {
    if (const absl::Status health = station.device().Health(); !health.ok()) {
      Raise({health.code(), absl::StrCat(station.device().name(), ": ", health.message())});
    }
  }
}

// It counts rounds, not time, so that a process which was merely suspended is not taken for stuck.
void Sentry::Patrol(Clock::duration stuck_after, const std::stop_token& stop) {
  constexpr int kRounds = 4;
  struct Sighting {
    std::optional<Clock::time_point> turn;
    int rounds = 0;
  };
  std::vector<Sighting> sightings(stations_.size());
  while (Sleep(stuck_after / kRounds, stop) && !raised_) {
    for (const Station& station : stations_) {
      Sighting& last = sightings[station.index()];
      const std::optional<Clock::time_point> turn = station.OldestTurn();
      last = {turn, turn && turn == last.turn ? last.rounds + 1 : 0};
      if (last.rounds < kRounds) continue;
      Raise(absl::DeadlineExceededError(
          absl::StrCat(station.device().name(), ": a step is stuck; it has not ended in ",
                       absl::FormatDuration(absl::FromChrono(stuck_after)))));
    }
  }
}

void Sentry::Raise(const absl::Status& cause) {
  if (!raised_.exchange(true) && on_fault_) on_fault_(cause);
}

}  // namespace warpmill::engine
