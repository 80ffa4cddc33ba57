// The routines that a device has been asked for, with their kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <semaphore>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/backend/cuda/kernel.h"
#include "server/backend/cuda/routines/routine.h"
#include "server/backend/device.h"

namespace warpmill::backend::cuda {

// Thread-safe. It keeps the most recently used routines; those with a kernel in common share it.
class RoutineCache {
 public:
  struct Entry {
    std::unique_ptr<Routine> routine;
    int64_t max_length;
    std::vector<std::shared_ptr<Kernel>> kernels;  // In the routine's order.
  };

  // `context` outlives the cache and its entries.
  RoutineCache(const Context& context, std::unique_ptr<Compiler> compiler, Target target);

  // Compiles nothing.
  std::shared_ptr<const Entry> Find(const plan::Operation& operation) ABSL_LOCKS_EXCLUDED(mutex_);

  // As Device::Prepare().
  absl::StatusOr<Device::Prepared> Prepare(std::span<const plan::Forecast> launches,
                                           Device::Throttle throttle);

  Device::KernelCounts counts() const { return {census_.loaded, census_.read, census_.compiled}; }

 private:
  static constexpr size_t kMaxEntries = 4096;

  struct Slot {
    std::shared_ptr<const Entry> entry;
    uint64_t last_use;
  };

  std::shared_ptr<const Entry> MakeEntry(const plan::Operation& operation)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<const Entry> EvictOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<int> LoadSideBySide(std::span<const std::shared_ptr<Kernel>> kernels,
                                     Device::Throttle throttle);

  const Context& context_;
  const std::unique_ptr<Compiler> compiler_;
  const Target target_;
  const int cores_;
  std::counting_semaphore<> spare_threads_;  // That load kernels beside the callers' own.
  Kernel::Census census_;

  Mutex mutex_;
  uint64_t uses_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<plan::Operation, Slot> slots_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::weak_ptr<Kernel>> by_source_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::backend::cuda
