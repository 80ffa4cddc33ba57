// The CPU backend.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/backend/device.h"

namespace warpmill::backend::cpu {

// `capacity` bounds the memory of jobs and resident arrays; by default it is half of what this
// process may use.
absl::StatusOr<std::unique_ptr<Device>> Open(std::optional<size_t> capacity = {});

}  // namespace warpmill::backend::cpu
