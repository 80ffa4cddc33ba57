#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace warpmill {

// Bounds how much of something is in use at once, and refuses rather than waits. Thread-safe. It
// outlives its tickets.
class Quota {
 public:
  // Gives its amount back when it goes.
  class Ticket {
   public:
    Ticket(Ticket&& other) noexcept
        : quota_(std::exchange(other.quota_, nullptr)), amount_(other.amount_) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket() {
      for (Quota* quota = quota_; quota != nullptr; quota = quota->whole_) quota->used_ -= amount_;
    }

   private:
    friend class Quota;
    Ticket(Quota& quota, int64_t amount) : quota_(&quota), amount_(amount) {}

    Quota* quota_;
    int64_t amount_;
  };

  // A refusal counts in `unit`, such as "open workspaces", and ends with `advice`.
  Quota(int64_t limit, std::string unit, std::string advice)
      : limit_(limit), unit_(std::move(unit)), advice_(std::move(advice)) {}

  // The part of `whole` that `holder` may take. Its limit starts at zero.
  Quota(Quota& whole, const std::string& holder)
      : whole_(&whole),
        limit_(0),
        unit_(absl::StrCat(whole.unit_, " of ", holder)),
        advice_(whole.advice_) {}

  absl::StatusOr<Ticket> Take(int64_t amount = 1) {
    if (absl::Status refusal = Add(amount); !refusal.ok()) return refusal;
    return Ticket(*this, amount);
  }

  int64_t used() const { return used_; }
  int64_t limit() const { return limit_; }
  void set_limit(int64_t limit) { limit_ = limit; }

 private:
  absl::Status Add(int64_t amount) {
    const int64_t limit = limit_;
    int64_t used = used_;
    do {
      if (amount > limit - used) {
        return absl::ResourceExhaustedError(absl::StrCat("there are ", used, " ", unit_, ", and ",
                                                         amount, " more would pass the limit of ",
                                                         limit, "; ", advice_));
      }
    } while (!used_.compare_exchange_weak(used, used + amount));
    absl::Status status = whole_ != nullptr ? whole_->Add(amount) : absl::OkStatus();
    if (!status.ok()) used_ -= amount;
    return status;
  }

  Quota* const whole_ = nullptr;
  std::atomic<int64_t> limit_;
  const std::string unit_;
  const std::string advice_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace warpmill
