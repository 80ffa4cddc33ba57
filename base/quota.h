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
        : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket() {
      if (amount_ != 0) quota_->used_ -= amount_;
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

  absl::StatusOr<Ticket> Take(int64_t amount = 1) {
    int64_t used = used_;
    do {
      if (amount > limit_ - used) {
        return absl::ResourceExhaustedError(absl::StrCat("there are ", used, " ", unit_, ", and ",
                                                         amount, " more would pass the limit of ",
                                                         limit_, "; ", advice_));
      }
    } while (!used_.compare_exchange_weak(used, used + amount));
    return Ticket(*this, amount);
  }

  int64_t used() const { return used_; }

 private:
  const int64_t limit_;
  const std::string unit_;
  const std::string advice_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace warpmill
