#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"

namespace warpmill::engine {

// Lets so many threads at a time use something, and shares its time among parties by their weights.
//
// This is start-time fair queueing. Each party has been served for some time, divided by its
// weight; a free slot goes to the waiting party that has been served least. So a party gains
// nothing by waiting on many threads. Thread-safe. It outlives its turns.
class Lane {
 public:
  // A party that comes back after a pause is at most this far behind the others.
  static constexpr Clock::duration kCredit = std::chrono::milliseconds(20);

  struct Claim {
    const void* party;
    double weight = 1;
    // A party's claims are served in the order of their arrival plus this. Short work that asks for
    // none passes long work that can spare some, and yet none waits for ever.
    Clock::duration slack = {};
    // The most turns that the party may hold.
    int most = std::numeric_limits<int>::max();
  };

  class Turn {
   public:
    Turn(Turn&& other) noexcept : lane_(std::exchange(other.lane_, nullptr)), slot_(other.slot_) {}
    Turn& operator=(Turn&&) = delete;
    ~Turn();

    // Below the lane's width, and no other turn's.
    int slot() const { return slot_; }

   private:
    friend class Lane;
    Turn(Lane& lane, int slot) : lane_(&lane), slot_(slot) {}

    Lane* lane_;
    int slot_;
  };

  // `now` is the clock that times the turns.
  explicit Lane(int width, Clock::time_point (*now)() = Clock::now) : now_(now), slots_(width) {}

  // If `old` is a turn of this lane, it ends just as the claim joins the line, and so does not pass
  // to a party that has less right to it.
  absl::StatusOr<Turn> Take(const Claim& claim, const Interrupt& interrupt,
                            std::optional<Turn> old = std::nullopt);

  int TurnsOf(const void* party) const;
  // When the longest of the current turns began.
  std::optional<Clock::time_point> OldestTurn() const;

 private:
  using Service = std::chrono::duration<double>;  // Time, divided by a weight.

  struct Waiter {
    const Claim& claim;
    std::optional<int> slot;
    std::condition_variable_any granted;
  };
  struct Account {
    bool idle() const { return turns == 0 && line.empty(); }

    Service served{};
    int turns = 0;
    std::multimap<Clock::time_point, Waiter*> line;
  };
  struct Slot {
    Account* holder = nullptr;
    double weight = 1;
    Clock::time_point since;
  };

  Account& AccountOf(const void* party) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void End(int slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FillSlots() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Account* Neediest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Clock::time_point (*const now_)();
  mutable Mutex mutex_;
  std::vector<Slot> slots_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<const void*, Account> accounts_ ABSL_GUARDED_BY(mutex_);
  std::vector<Account*> waiting_ ABSL_GUARDED_BY(mutex_);  // Those with someone in line.
  // The most that any party had been served when it got a turn.
  Service front_ ABSL_GUARDED_BY(mutex_){};
};

}  // namespace warpmill::engine
