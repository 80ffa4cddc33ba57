// warpmill's side of a kernel row: the daemon's engine and CUDA backend, in this process.
#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/backend/cuda/open.h"
#include "server/backend/device.h"
#include "server/engine/engine.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/task.h"
#include "tests/bench/trial.h"

namespace warpmill::bench {

class EngineSide {
 public:
  static absl::StatusOr<std::unique_ptr<EngineSide>> Open(const backend::cuda::Options& options);

  explicit EngineSide(std::unique_ptr<backend::Device> device);

  const std::string& device_name() const { return device_->name(); }

  // Runs the task on zeros, so that its kernels are compiled. Those that only other data or a great
  // length need are left to the warm-up. Thread-safe.
  absl::Status Compile(const Task& task);

  // Times whole jobs, from the request to the reply, with resident inputs and outputs. Checks the
  // last one's results.
  absl::StatusOr<double> Time(const Trial& trial, const Stopwatch& stopwatch);

 private:
  std::unique_ptr<backend::Device> device_;
  engine::Engine engine_;
  std::shared_ptr<engine::Tenant> owner_;
};

}  // namespace warpmill::bench
