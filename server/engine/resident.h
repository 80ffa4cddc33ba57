#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/interrupt.h"
#include "server/engine/memory_budget.h"
#include "server/engine/waiting_line.h"
#include "server/memory/allocator.h"
#include "server/plan/type.h"

namespace warpmill::engine {

class Station;

// An array that stays on the device between jobs. Thread-safe.
class Resident {
 public:
  // Jobs may read an element twice and trust it to be the same, as a sort does with its keys. So
  // any number of them may use an array at once, or any number of uploads, but never both.
  enum class User : uint8_t { kJob, kUpload };

  struct EndUse {
    void operator()(Resident* array) const;
  };
  using Use = std::unique_ptr<Resident, EndUse>;

  // Keeps the first `size` bytes of `block`, which is the station's and which no work is using, and
  // takes their footprint out of the share that paid for it.
  Resident(Station& station, plan::Type type, size_t size, memory::Block block,
           MemoryBudget::Share& payer);

  Station& station() const { return station_; }
  plan::Type type() const { return type_; }
  // In device memory.
  std::span<std::byte> bytes() const { return block_.bytes(); }

  // Waits until the other kind of user has left, first come first served.
  absl::StatusOr<Use> BeginUse(User user, const Interrupt& interrupt);

 private:
  Station& station_;
  const plan::Type type_;
  MemoryBudget::Share share_;
  memory::Block block_;

  Mutex mutex_;
  User user_ ABSL_GUARDED_BY(mutex_) = User::kJob;
  int uses_ ABSL_GUARDED_BY(mutex_) = 0;
  WaitingLine line_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
