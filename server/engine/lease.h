#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "server/backend/device.h"
#include "server/engine/costs.h"
#include "server/engine/interrupt.h"
#include "server/engine/lane.h"
#include "server/engine/station.h"
#include "server/engine/tenant.h"

namespace warpmill::engine {

// One thread's use of a device, step by step. It takes a turn in the lane that suits each step, and
// offers the lane to others every few milliseconds. Steps run in the order given, whichever queues
// they land on. The thread waits for nothing but the device meanwhile, and ends with Finish().
class Lease {
 public:
  // A step that moves at most this much is short.
  static constexpr size_t kShortBytes = size_t{2} << 20;

  // `signals` are the words that launches write; they are up to date after Finish().
  Lease(Station& station, Tenant& tenant, const Interrupt& interrupt, Costs& costs,
        std::span<int64_t> signals = {})
      : station_(station),
        tenant_(tenant),
        interrupt_(interrupt),
        costs_(costs),
        signals_(signals) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Readies queue() for kernels that move about `bytes`, of the `remaining` that the work is known
  // to have left. Fails if the work should stop.
  absl::Status Ready(size_t bytes = 0, size_t remaining = 0);
  backend::Queue& queue() const { return *queue_; }

  // Each side is the device's own memory, or the host's. But if `source` is given, `from` is that
  // other device's.
  absl::Status Copy(std::byte* to, const std::byte* from, size_t size,
                    backend::Device* source = nullptr);

  // Waits for all work so far, also if starting the last of it failed as `started` says, and lets
  // other queues have the memory that was freed on this one. Returns the first error.
  absl::Status Finish(absl::Status started = absl::OkStatus());

 private:
  absl::Status Ready(Track track, size_t bytes, size_t remaining);
  bool TurnSuits(Track track) const;
  absl::Status NextTurn(Track track, size_t remaining);
  void CountTurn();

  Station& station_;
  Tenant& tenant_;
  const Interrupt& interrupt_;
  Costs& costs_;
  const std::span<int64_t> signals_;

  std::optional<Lane::Turn> turn_;
  Track track_ = Track::kShort;
  backend::Queue* queue_ = nullptr;  // The turn's.
  Clock::time_point turn_start_;
  size_t turn_bytes_ = 0;
  bool unfinished_ = false;
};

}  // namespace warpmill::engine
