// One client process of the soak.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "tests/soak/tally.h"
#include "warpmill/client.h"

namespace warpmill::soak {

struct WorkerOptions {
  ClientOptions client;
  bool remote;
  uint64_t seed;
  int64_t max_length;
};

// Runs random jobs until `tally` says to stop, or one goes wrong. A wrong answer is DATA_LOSS.
absl::Status Work(const WorkerOptions& options, Tally& tally);

}  // namespace warpmill::soak
