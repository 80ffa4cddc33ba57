#include "tests/bench/sharing/load.h"

#include <algorithm>
#include <stop_token>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::bench {
namespace {

absl::Status Expect(int64_t found, int64_t expected) {
  if (found == expected) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("a job gave ", found, " in place of ", expected));
}

absl::StatusOr<Job> Rehearsed(Job job) {
  RETURN_IF_ERROR(job());
  return job;
}

}  // namespace

absl::StatusOr<Job> ResidentSort(const Client& client, int64_t length) {
  ASSIGN_OR_RETURN(const Resident keys, client.Persist(Random(Type::kInt64, length)));
  ASSIGN_OR_RETURN(const auto lowest, client.Compute<int64_t>(Min(keys)));
  return Rehearsed([=, first = Output(Gather(Sort(keys), 0), Place::kInline)] {
    ASSIGN_OR_RETURN(const auto found, client.Compute<int64_t>(first));
    return Expect(found.item(), lowest.item());
  });
}

absl::StatusOr<Job> SharedSort(const Client& client, int64_t length) {
  ASSIGN_OR_RETURN(const auto keys, client.Allocate<int64_t>(length));
  ASSIGN_OR_RETURN(const auto sorted, client.Allocate<int64_t>(length));
  RETURN_IF_ERROR(client.Compute(Into(Random(Type::kInt64, length), keys)).status());
  return Rehearsed([=, highest = std::ranges::max(keys)] {
    sorted[length - 1] = 0;
    RETURN_IF_ERROR(client.Compute(Into(Sort(Array(keys)), sorted)).status());
    return Expect(sorted[length - 1], highest);
  });
}

absl::StatusOr<Job> SmallScan(const Client& client) {
  constexpr size_t kLength = 1024;
  ASSIGN_OR_RETURN(const auto ones, client.Allocate<uint32_t>(kLength));
  ASSIGN_OR_RETURN(const auto sums, client.Allocate<uint32_t>(kLength));
  std::ranges::fill(ones, 1);
  return Rehearsed([=] {
    sums[kLength - 1] = 0;
    const Array scan = CumulativeSum(Array(ones), {.type = Type::kUint32});
    RETURN_IF_ERROR(client.Compute(Into(scan, sums)).status());
    return Expect(sums[kLength - 1], kLength);
  });
}

Load::Load(std::span<const Job> jobs, int in_flight) {
  for (size_t i = 0; i < jobs.size() * in_flight; ++i) {
    threads_.emplace_back([this, &job = jobs[i % jobs.size()]](const std::stop_token& stop) {
      absl::Status status;
      while (!stop.stop_requested() && (status = job()).ok()) ++completed_;
      Lock lock(mutex_);
      status_.Update(status);
    });
  }
}

absl::Status Load::Stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  Lock lock(mutex_);
  return status_;
}

}  // namespace warpmill::bench
