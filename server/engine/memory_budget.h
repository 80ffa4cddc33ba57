// Admission by memory.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"
#include "server/engine/waiting_line.h"

namespace warpmill::engine {

// Shares out device memory ahead of use, so that work which has started finds its memory. What jobs
// hold comes back by itself and is worth waiting for; what resident arrays hold is not.
//
// A tenant's budget is a part of the device's. Its jobs wait within it first, so however many it
// sends, no more than its quota's worth stand in the device's line. Thread-safe. It outlives its
// shares and its parts.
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

  struct State {
    size_t taken() const { return resident_bytes + job_bytes; }

    size_t capacity;
    size_t resident_bytes;
    size_t job_bytes;
  };

  // A device's. `on_return` is called whenever memory comes back.
  MemoryBudget(size_t capacity, std::function<void()> on_return);
  // The part of `whole` that `holder` may take. Its capacity starts at zero.
  MemoryBudget(MemoryBudget& whole, std::string holder);

  // Waits for its turn: first come first served, but for small requests. The caller must hold no
  // share of a job. Fails with RESOURCE_EXHAUSTED, blaming `field`, once the end of every job would
  // not make room.
  absl::StatusOr<Share> Reserve(size_t bytes, const Interrupt& interrupt, std::string_view field);

  // The most that Reserve() would wait for.
  size_t room() const;
  State state() const;
  void set_capacity(size_t capacity);

 private:
  // These work on this budget and on its whole.
  absl::Status Admit(size_t bytes, const Interrupt& interrupt, std::string_view field);
  bool TryAdd(size_t bytes);

  absl::Status AwaitTurn(size_t bytes, const Interrupt& interrupt, std::string_view field);
  void Return(size_t bytes, bool resident);
  absl::Status NeverFits(size_t bytes, std::string_view field) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // What is left beside `taken` bytes, which may be more than a capacity that was lowered.
  size_t Beside(size_t taken) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return capacity_ > taken ? capacity_ - taken : 0;
  }
  size_t Room() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return Beside(resident_bytes_); }
  size_t Free() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return Beside(resident_bytes_ + job_bytes_);
  }

  MemoryBudget* const whole_ = nullptr;
  const std::string holder_;
  const std::function<void()> on_return_;

  mutable Mutex mutex_;
  size_t capacity_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t resident_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t job_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  WaitingLine line_ ABSL_GUARDED_BY(mutex_);
  int waiting_for_all_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpmill::engine
