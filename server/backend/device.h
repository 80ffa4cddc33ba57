// The interface between the engine and whatever computes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/memory/allocator.h"
#include "server/plan/operation.h"

namespace warpmill::backend {

class Device;

// Runs work in the order given. A call may return before its work has run. One thread at a time.
class Queue : public memory::Stream {
 public:
  // plan::Program::kMaxSignals words that launches write, and that the host reads after Wait().
  virtual std::span<int64_t> signals() = 0;

  // Each side may be device memory, a pinned region or any other host memory.
  virtual absl::Status Copy(void* to, const void* from, size_t size) = 0;
  // As Copy(), from the memory of another device of the same backend.
  virtual absl::Status CopyFrom(Device& /*source*/, void* to, const void* from, size_t size) {
    return Copy(to, from, size);
  }
  virtual absl::Status Zero(void* device_memory, size_t size) = 0;

  // `operands` need not outlive the call.
  virtual absl::Status Launch(const plan::Operation& operation, const plan::Operands& operands) = 0;

  // As Launch(). A queue that runs the work within the call may also ask `check` now and then, on
  // any one thread at a time, and give up with its error. The outputs are then unfit to be read.
  virtual absl::Status LaunchInterruptibly(const plan::Operation& operation,
                                           const plan::Operands& operands,
                                           absl::FunctionRef<absl::Status()> /*check*/) {
    return Launch(operation, operands);
  }
};

// Thread-safe. It outlives its queues, its pins and its memory.
class Device {
 public:
  // Keeps a range of host memory within the reach of launches.
  class Pin {
   public:
    virtual ~Pin() = default;
  };

  // An urgent queue's work gets the next processors that come free.
  enum class Priority : uint8_t { kNormal, kUrgent };

  // Runs `compile` when its turn comes, or fails instead. Several threads may call it at once.
  using Throttle = absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status()> compile)>;
  struct Prepared {
    int compiles = 0;                          // The kernels that were in no cache.
    std::shared_ptr<const void> kernels = {};  // Keeps them all loaded.
  };

  struct KernelCounts {
    int64_t loaded = 0;
    // Running totals, of those that came from the disk and from the compiler.
    int64_t read = 0;
    int64_t compiled = 0;
  };

  virtual ~Device() = default;

  // Such as "cuda:0 (NVIDIA H100 80GB HBM3)" or "cpu (16 threads)".
  virtual const std::string& name() const = 0;
  virtual memory::Allocator& allocator() = 0;

  virtual absl::StatusOr<std::unique_ptr<Queue>> NewQueue(Priority priority) = 0;
  // The pin holds for all devices of the same backend.
  virtual absl::StatusOr<std::unique_ptr<Pin>> PinHost(std::span<std::byte> memory) = 0;

  // Readies the kernels that these launches need, side by side, so that they need not
  // wait for a compiler.
  virtual absl::StatusOr<Prepared> Prepare(std::span<const plan::Forecast> launches,
                                           Throttle throttle) = 0;
  virtual KernelCounts kernel_counts() const { return {}; }

  // An error if a fault has left the device useless to this process. It waits for no work.
  virtual absl::Status Health() { return absl::OkStatus(); }

  // For a launch with this `length` and `size` among its operands.
  virtual size_t ScratchBytes(const plan::Operation& operation, int64_t length,
                              int64_t size) const = 0;
};

}  // namespace warpmill::backend
