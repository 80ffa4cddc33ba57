// The CUDA backend. It loads the driver and NVRTC when asked, so the daemon links neither.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/backend/device.h"

namespace warpmill::backend::cuda {

struct Options {
  int ordinal = 0;
  // Bounds the memory of jobs and resident arrays; by default, nearly all that is free.
  std::optional<size_t> capacity;
  // How many logical devices split the card. It divides the most that `capacity` can be.
  int sharers = 1;
  // Where compiled kernels are kept between runs. If empty, they are not.
  std::filesystem::path cache_directory;
  // As Compiler::Options::helper.
  std::string compile_helper;
  // Whether to compile the common kernels in the background.
  bool warm_up = true;
  // Uses the tuning policies of an older architecture, such as 75 for sm_75.
  std::optional<int> policy_architecture;
  // Replaces tuning policies, as in "scan=256,3;sort=0,0,24". See Target::ParseOverrides().
  std::string policy_overrides;
  // For a tuner: is told each policy that is chosen, by one thread at a time.
  std::function<void(std::string_view primitive, std::span<const int> fields)> on_policy;
};

// 0 on a machine with no driver or no GPU. A driver that fails in any other way is an error.
absl::StatusOr<int> CountDevices();

absl::StatusOr<std::unique_ptr<Device>> Open(const Options& options);

}  // namespace warpmill::backend::cuda
