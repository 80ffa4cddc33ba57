#include "server/engine/memory_budget.h"

#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::engine {
namespace {

absl::Status NeverFits(std::string_view field, size_t wanted, size_t capacity, size_t resident) {
  return absl::ResourceExhaustedError(absl::StrCat(
      field, ": needs ", wanted, " bytes of device memory, but the device has ", capacity,
      wanted > capacity
          ? "; work on smaller pieces"
          : absl::StrCat(" and resident arrays hold ", resident, " of them; release some")));
}

}  // namespace

MemoryBudget::MemoryBudget(memory::Allocator& allocator, Clock::duration idle_time)
    : allocator_(allocator),
      capacity_(allocator.usage().capacity),
      idle_timer_(idle_time, [this] { TrimIfIdle(); }) {}

absl::StatusOr<MemoryBudget::Share> MemoryBudget::Reserve(size_t bytes, const Interrupt& interrupt,
                                                          std::string_view field) {
  Lock lock(mutex_);
  const auto hopeless = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return bytes > capacity_ - resident_bytes_;
  };
  // The results of the jobs ahead may become resident, so waiting can turn out to be in vain.
  const auto decided = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return bytes <= Free() || hopeless();
  };
  // A job that needs no memory takes nothing from those that wait for some.
  if (bytes > 0 && !hopeless()) RETURN_IF_ERROR(line_.Await(mutex_, interrupt, decided));
  if (hopeless()) return NeverFits(field, bytes, capacity_, resident_bytes_);
  job_bytes_ += bytes;
  return Share(*this, bytes, /*resident=*/false);
}

void MemoryBudget::TrimIfIdle() {
  {
    Lock lock(mutex_);
    if (job_bytes_ != 0) return;  // The end of that job starts the timer again.
  }
  allocator_.Trim();
}

MemoryBudget::Share::Share(Share&& other) noexcept
    : budget_(std::exchange(other.budget_, nullptr)),
      bytes_(other.bytes_),
      resident_(other.resident_) {}

MemoryBudget::Share::~Share() {
  if (budget_ == nullptr) return;
  Lock lock(budget_->mutex_);
  (resident_ ? budget_->resident_bytes_ : budget_->job_bytes_) -= bytes_;
  budget_->line_.Notify();
  budget_->idle_timer_.Touch();
}

bool MemoryBudget::Share::TryGrow(size_t bytes) {
  if (bytes <= bytes_) return true;
  Lock lock(budget_->mutex_);
  if (bytes - bytes_ > budget_->Free()) return false;
  budget_->job_bytes_ += bytes - bytes_;
  bytes_ = bytes;
  return true;
}

MemoryBudget::Share MemoryBudget::Share::Keep(size_t bytes) {
  CHECK(!resident_ && bytes <= bytes_);
  Lock lock(budget_->mutex_);
  bytes_ -= bytes;
  budget_->job_bytes_ -= bytes;
  budget_->resident_bytes_ += bytes;
  return Share(*budget_, bytes, /*resident=*/true);
}

}  // namespace warpmill::engine
