// The host's side of a primitive: which kernels it needs, and how to launch them. Making a routine
// needs no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/backend/cuda/routines/target.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

struct KernelSpec {
  std::string name;
  std::string source;
  int threads;
  int shared_bytes = 0;  // Dynamic.
  // Only launches of these lengths can need it.
  int64_t shortest = 0;
  std::optional<int64_t> longest = {};

  // Whether it is compiled ahead of a launch, which is taken to be within 2^32 if its length is
  // unknown. If it is not, and is needed, the launch compiles it.
  bool IsLikelyAt(std::optional<int64_t> length) const {
    if (!length) return shortest <= int64_t{1} << 32;
    return shortest <= *length && *length <= longest.value_or(*length);
  }
};

// One of a routine's kernels, and the types of its parameters.
template <class... Args>
struct KernelId {
  int index = -1;
};

struct Grid {
  int64_t x;
  int y = 1;
  // If it needs less than its kernel may have. What it leaves is cache.
  std::optional<int> shared_bytes = {};
};

// A stream, as a running routine sees it.
class Launcher {
 public:
  static constexpr size_t kMailboxBytes = 256;
  static constexpr size_t kMaxZeros = 1 << 20;

  // The scratch that TakeZeros() needs for any size.
  static size_t ScratchForZeros(size_t size) { return size > kMaxZeros ? size : 0; }
  absl::StatusOr<std::byte*> TakeZeros(size_t size, std::byte* scratch);

  template <class... Args>
  absl::Status Launch(KernelId<Args...> kernel, Grid grid,
                      const std::type_identity_t<Args>&... args) {
    const void* pointers[] = {&args...};
    return LaunchKernel(kernel.index, grid, pointers);
  }

  virtual absl::Status Zero(void* device_memory, size_t size) = 0;
  virtual absl::Status Wait() = 0;
  // Waits only until a kernel has made this word of the mailbox other than zero, and gives it.
  virtual absl::StatusOr<uint32_t> Await(uint32_t& word) = 0;

  // A word of device memory that is zero between launches.
  virtual uint32_t* ticket() = 0;
  // Up to kMaxZeros bytes of device memory that hold zeros, for the routine to use until it asks
  // again or returns. They are cleared in bulk, which spares a short job a launch.
  virtual absl::StatusOr<std::byte*> TakeZeros(size_t size) = 0;
  // Host memory that kernels can write.
  virtual void* mailbox() = 0;

 protected:
  ~Launcher() = default;
  virtual absl::Status LaunchKernel(int index, Grid grid, const void** args) = 0;
};

class Routine {
 public:
  virtual ~Routine() = default;

  std::span<const KernelSpec> kernels() const { return kernels_; }
  virtual size_t ScratchBytes(int64_t length, int64_t size) const = 0;
  virtual absl::Status Run(const plan::Operands& operands, Launcher& launcher) const = 0;

 protected:
  template <class... Args>
  void Add(KernelId<Args...>& id, KernelSpec spec) {
    id.index = static_cast<int>(kernels_.size());
    kernels_.push_back(std::move(spec));
  }

 private:
  std::vector<KernelSpec> kernels_;
};

// For any primitive but Copy.
std::unique_ptr<Routine> MakeRoutine(const plan::Operation& operation, const Target& target);

}  // namespace warpmill::backend::cuda
