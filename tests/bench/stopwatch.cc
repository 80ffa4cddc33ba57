#include "tests/bench/stopwatch.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <vector>

#include "base/status.h"

namespace warpmill::bench {

absl::StatusOr<double> Stopwatch::MedianMs(absl::FunctionRef<absl::Status()> work,
                                           absl::FunctionRef<void()> reset) const {
  using Clock = std::chrono::steady_clock;

  RETURN_IF_ERROR(work());
  const Clock::time_point enough = Clock::now() + least_time_;
  std::vector<std::chrono::duration<double, std::milli>> times;
  while (std::ssize(times) < least_runs_ || Clock::now() < enough) {
    reset();
    const Clock::time_point start = Clock::now();
    RETURN_IF_ERROR(work());
    times.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]).count() / 2;
}

}  // namespace warpmill::bench
