// From the flags that name devices and limit memory, to open devices.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/backend/cuda/open.h"
#include "server/backend/device.h"

namespace warpmill {

struct DeviceOptions {
  // As --devices.
  std::string names;
  // For each device, and for the shared regions of all.
  std::optional<uint64_t> memory_limit;
  std::optional<uint64_t> shared_limit;
  // For each GPU, but for its ordinal and its memory.
  backend::cuda::Options cuda;
  // Whether to do without a kernel cache that is refused.
  bool cache_is_optional = false;
};

struct Devices {
  static absl::StatusOr<Devices> Open(const DeviceOptions& options);

  std::vector<backend::Device*> pointers() const;

  std::vector<std::unique_ptr<backend::Device>> all;
  bool are_gpus = false;
  // For the log.
  std::string description;
  // Together with the memory of CPU devices, it is less than the host's.
  int64_t shared_limit = 0;
};

}  // namespace warpmill
