#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/backend/cuda/compiler.h"
#include "server/backend/cuda/driver.h"
#include "server/backend/cuda/routines/routine.h"

namespace warpmill::backend::cuda {

// A kernel that is compiled and loaded when first needed. Thread-safe. No launch of it may be
// pending when it goes.
class Kernel {
 public:
  // As Device::KernelCounts.
  struct Census {
    std::atomic<int64_t> loaded = 0;
    std::atomic<int64_t> read = 0;
    std::atomic<int64_t> compiled = 0;
  };

  Kernel(const Context& context, const Compiler& compiler, Census& census, KernelSpec spec)
      : context_(context), compiler_(compiler), census_(census), spec_(std::move(spec)) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  const KernelSpec& spec() const { return spec_; }
  bool loaded() const { return function_.load(std::memory_order_acquire) != nullptr; }

  // Returns whether this call had to compile. Concurrent calls wait for one of them.
  absl::StatusOr<bool> Load() ABSL_LOCKS_EXCLUDED(mutex_);

  // An empty grid does nothing.
  absl::Status Launch(CUstream stream, Grid grid, const void** args);

 private:
  const Context& context_;
  const Compiler& compiler_;
  Census& census_;
  const KernelSpec spec_;
  const bool starts_early_ = context_.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;

  Mutex mutex_;
  CUmodule module_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::atomic<CUfunction> function_ = nullptr;
};

}  // namespace warpmill::backend::cuda
