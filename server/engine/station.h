#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/idle_timer.h"
#include "server/backend/device.h"
#include "server/engine/lane.h"
#include "server/engine/memory_budget.h"
#include "server/engine/options.h"

namespace warpmill::engine {

// The parts of a device that work side by side. Each has a lane.
enum class Track : uint8_t {
  kShort,     // Steps too small to fill the device: several at once, ahead of all other kernels.
  kLong,      // Kernels that fill it: one job's at a time, so that its time is known.
  kInbound,   // Long copies to it.
  kOutbound,  // Long copies from it.
};

// A device, and the turns that work takes on it. Nothing deadlocks because all work waits in one
// order: for its resident arrays by address, then for memory, then for one lane. Thread-safe.
class Station {
 public:
  struct Leave {
    void operator()(Station* station) const { --station->load_; }
  };
  // Counts towards the station's load.
  using Visit = std::unique_ptr<Station, Leave>;

  Station(int index, backend::Device& device, const Options& options);

  int index() const { return index_; }
  backend::Device& device() const { return device_; }
  MemoryBudget& memory() { return memory_; }
  Lane& lane(Track track) { return tracks_[std::to_underlying(track)].lane; }

  // The queue of a turn in the track's lane. Its holder leaves no work on it.
  absl::StatusOr<backend::Queue*> QueueOf(Track track, const Lane::Turn& turn);

  Visit Enter();
  int load() const { return load_; }

  // When the longest of the current turns began.
  std::optional<Clock::time_point> OldestTurn() const;

 private:
  struct Queues {
    explicit Queues(int width) : lane(width), by_slot(width) {}

    Lane lane;
    std::vector<std::unique_ptr<backend::Queue>> by_slot;  // Each is made when first needed.
  };

  void TrimIfIdle();

  const int index_;
  backend::Device& device_;
  std::atomic<int> load_ = 0;
  MemoryBudget memory_;
  std::array<Queues, 4> tracks_;
  IdleTimer idle_timer_;
};

}  // namespace warpmill::engine
