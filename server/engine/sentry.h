#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "server/engine/options.h"
#include "server/engine/station.h"

namespace warpmill::engine {

// Notices when a device is lost: its context is poisoned, or a step never ends. Thread-safe.
class Sentry {
 public:
  // `stations` outlive it.
  Sentry(const std::deque<Station>& stations, const Options& options);

  // UNAVAILABLE once a device is lost.
  absl::Status Check() const;

  // How some work ended, as its caller should hear it. An INTERNAL error has the devices examined.
  absl::Status Diagnose(const absl::Status& outcome);

 private:
  void Examine();
  void Patrol(Clock::duration stuck_after, const std::stop_token& stop);
  void Raise(const absl::Status& cause);

  const std::deque<Station>& stations_;
  const std::function<void(const absl::Status&)> on_fault_;
  std::atomic<bool> raised_ = false;
  std::jthread patrol_;
};

}  // namespace warpmill::engine
