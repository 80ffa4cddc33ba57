// Admission by memory.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/idle_timer.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"
#include "server/engine/waiting_line.h"
#include "server/memory/allocator.h"

namespace warpmill::engine {

// Shares out an allocator's capacity ahead of use, so that work which has started finds its memory.
// What jobs hold comes back by itself and is worth waiting for; what resident arrays hold is not.
// Thread-safe. It outlives its shares.
class MemoryBudget {
 public:
  // The right to blocks whose footprints total bytes(). They go before it does.
  class Share {
   public:
    Share(Share&& other) noexcept;
    Share& operator=(Share&&) = delete;
    ~Share();

    size_t bytes() const { return bytes_; }

    // Grows to at least `bytes` if they are free now. It never waits: two holders that did could
    // wait for each other.
    bool TryGrow(size_t bytes);

    // Splits off some of a job's share for a resident array.
    Share Keep(size_t bytes);

   private:
    friend class MemoryBudget;
    Share(MemoryBudget& budget, size_t bytes, bool resident)
        : budget_(&budget), bytes_(bytes), resident_(resident) {}

    MemoryBudget* budget_;
    size_t bytes_;
    bool resident_;
  };

  // Trims the allocator whenever no job has held memory for `idle_time`.
  MemoryBudget(memory::Allocator& allocator, Clock::duration idle_time);

  // Waits for its turn, first come first served; the caller must hold no share of a job. Fails with
  // RESOURCE_EXHAUSTED, blaming `field`, once the end of every job would not make room.
  absl::StatusOr<Share> Reserve(size_t bytes, const Interrupt& interrupt, std::string_view field);

 private:
  size_t Free() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return capacity_ - resident_bytes_ - job_bytes_;
  }
  void TrimIfIdle();

  memory::Allocator& allocator_;
  const size_t capacity_;
  Mutex mutex_;
  size_t resident_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t job_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  WaitingLine line_ ABSL_GUARDED_BY(mutex_);
  IdleTimer idle_timer_;
};

}  // namespace warpmill::engine
