#include "server/engine/memory_budget.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::engine {
namespace {

// A request for this fraction of the capacity is small, and may pass those that wait. A thousand
// such jobs hold only the second fraction, so they starve no request that leaves that much over.
// While one waits that does not, nobody passes.
constexpr size_t kSmallDivisor = 16384;
constexpr size_t kAllSmallDivisor = 16;

}  // namespace

MemoryBudget::MemoryBudget(size_t capacity, std::function<void()> on_return)
    : holder_("the device"), on_return_(std::move(on_return)), capacity_(capacity) {}

MemoryBudget::MemoryBudget(MemoryBudget& whole, std::string holder)
    : whole_(&whole), holder_(std::move(holder)) {}

absl::StatusOr<MemoryBudget::Share> MemoryBudget::Reserve(size_t bytes, const Interrupt& interrupt,
                                                          std::string_view field) {
  RETURN_IF_ERROR(Admit(bytes, interrupt, field));
  return Share(*this, bytes, /*resident=*/false);
}

absl::Status MemoryBudget::Admit(size_t bytes, const Interrupt& interrupt, std::string_view field) {
  RETURN_IF_ERROR(AwaitTurn(bytes, interrupt, field));
  absl::Status status =
      whole_ != nullptr ? whole_->Admit(bytes, interrupt, field) : absl::OkStatus();
  if (!status.ok()) Return(bytes, /*resident=*/false);
  return status;
}

absl::Status MemoryBudget::AwaitTurn(size_t bytes, const Interrupt& interrupt,
                                     std::string_view field) {
  Lock lock(mutex_);
  const bool passes =
      bytes == 0 || (bytes <= std::min(capacity_ / kSmallDivisor, Free()) && waiting_for_all_ == 0);
  if (!passes && bytes <= Room()) {
    const int for_all = bytes + capacity_ / kAllSmallDivisor > Room() ? 1 : 0;
    waiting_for_all_ += for_all;
    // The results of the jobs ahead may become resident, so waiting can turn out to be in vain.
    const absl::Status waited = line_.Await(
        mutex_, interrupt,
        [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return bytes <= Free() || bytes > Room(); });
    waiting_for_all_ -= for_all;
    RETURN_IF_ERROR(waited);
  }
  if (bytes > Room()) return NeverFits(bytes, field);
  job_bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status MemoryBudget::NeverFits(size_t bytes, std::string_view field) const {
  return absl::ResourceExhaustedError(absl::StrCat(
      field, ": needs ", bytes, " bytes of device memory, but ", holder_, " has ", capacity_,
      bytes > capacity_
          ? "; work on smaller pieces"
          : absl::StrCat(" and resident arrays hold ", resident_bytes_, " of them; release some")));
}

bool MemoryBudget::TryAdd(size_t bytes) {
  Lock lock(mutex_);
  if (bytes > Free() || (whole_ != nullptr && !whole_->TryAdd(bytes))) return false;
  job_bytes_ += bytes;
  return true;
}

void MemoryBudget::Return(size_t bytes, bool resident) {
  Lock lock(mutex_);
  (resident ? resident_bytes_ : job_bytes_) -= bytes;
  line_.Notify();
  if (on_return_) on_return_();
}

size_t MemoryBudget::room() const {
  Lock lock(mutex_);
  return whole_ != nullptr ? std::min(Room(), whole_->room()) : Room();
}

MemoryBudget::State MemoryBudget::state() const {
  Lock lock(mutex_);
  return {capacity_, resident_bytes_, job_bytes_};
}

void MemoryBudget::set_capacity(size_t capacity) {
  Lock lock(mutex_);
  capacity_ = capacity;
  line_.Notify();
}

MemoryBudget::Share::Share(Share&& other) noexcept
    : budget_(std::exchange(other.budget_, nullptr)),
      bytes_(other.bytes_),
      resident_(other.resident_) {}

MemoryBudget::Share::~Share() {
  for (MemoryBudget* budget = budget_; budget != nullptr; budget = budget->whole_) {
    budget->Return(bytes_, resident_);
  }
}

bool MemoryBudget::Share::TryGrow(size_t bytes) {
  if (bytes > bytes_ && !budget_->TryAdd(bytes - bytes_)) return false;
  bytes_ = std::max(bytes_, bytes);
  return true;
}

MemoryBudget::Share MemoryBudget::Share::Keep(size_t bytes) {
  CHECK(!resident_ && bytes <= bytes_);
  bytes_ -= bytes;
  for (MemoryBudget* budget = budget_; budget != nullptr; budget = budget->whole_) {
    Lock lock(budget->mutex_);
    budget->job_bytes_ -= bytes;
    budget->resident_bytes_ += bytes;
  }
  return Share(*budget_, bytes, /*resident=*/true);
}

}  // namespace warpmill::engine
