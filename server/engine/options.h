#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "server/engine/interrupt.h"

namespace warpmill::engine {

struct Options {
  // The node's limits. Past these, a request gets RESOURCE_EXHAUSTED.
  int64_t max_jobs = 1024;
  int64_t max_workspaces = 1024;
  int64_t max_transfers = 256;
  int64_t max_regions = 8192;
  int64_t max_region_bytes = int64_t{16} << 30;
  size_t max_handles = 65536;  // In each workspace.
  size_t max_tenants = 1024;   // That hold anything.

  // How many short steps run on a device at once, beside one long one.
  int short_steps = 4;
  // How long a device is idle before cached memory goes back to it.
  Clock::duration trim_after = std::chrono::seconds(30);

  // A device that has not finished a step after so long counts as lost.
  std::optional<Clock::duration> stuck_after = {};
  // Called once, on any thread, when a device is lost. From then on all work fails with
  // UNAVAILABLE, and some may never return: the process must be replaced. It must not block.
  std::function<void(const absl::Status& cause)> on_fault = {};
};

}  // namespace warpmill::engine
