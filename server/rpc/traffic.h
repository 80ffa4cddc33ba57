#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/engine.h"

namespace warpmill::rpc {

// Whether a request computes nothing, and only moves resident arrays.
bool IsFetch(const v1::RunRequest& request);

// Admits the requests to an engine, and sees them out when the daemon stops. Thread-safe. It
// outlives its passes.
class Traffic {
 public:
  // How long after the last request a drain waits for clients to come for their strays.
  static constexpr std::chrono::seconds kFetchGrace{5};

  struct Leave {
    void operator()(Traffic* traffic) const;
  };
  using Pass = std::unique_ptr<Traffic, Leave>;

  explicit Traffic(engine::Engine& engine) : engine_(engine) {}

  // UNAVAILABLE after Close(). But a job is not over for its client until the strays are fetched,
  // so a request that could be part of that names its workspace, and gets in if that has any.
  absl::StatusOr<Pass> Enter(std::string_view fetching_from = {});
  // How a request ended, as its client should hear it: UNAVAILABLE if Drain() cancelled it, or
  // if it failed with the device.
  absl::Status Explain(absl::Status outcome);
  // For requests that a drain neither refuses nor waits for. UNAVAILABLE after Abandon().
  absl::Status CheckAlive();

  void Close();
  // Follows Close(). Waits for the requests until `deadline`, cancels those that are left, and
  // returns their number. By then no job runs, however long it took to stop.
  int Drain(engine::Clock::time_point deadline);

  // In place of those two, when a device is lost. Refuses all, and waits for nothing.
  void Abandon();

 private:
  enum class Phase : uint8_t { kOpen, kClosed, kCut, kAbandoned };

  bool HasStrays(std::string_view workspace);
  bool IsOver() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Await(engine::Clock::time_point deadline, absl::FunctionRef<bool()> done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  engine::Engine& engine_;
  Mutex mutex_;
  std::condition_variable_any emptied_;
  Phase phase_ ABSL_GUARDED_BY(mutex_) = Phase::kOpen;
  int inside_ ABSL_GUARDED_BY(mutex_) = 0;
  engine::Clock::time_point last_left_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::rpc
