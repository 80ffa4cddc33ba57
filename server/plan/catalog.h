#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "server/plan/type.h"

namespace warpmill::plan {

// What a request's handles stand for. The planner compares these addresses and never follows them.
// It puts the name of the field before the message of an error.
class Catalog {
 public:
  struct Resident {
    Type type;
    std::span<const std::byte> bytes;
  };

  virtual ~Catalog() = default;
  virtual absl::StatusOr<std::span<std::byte>> FindRegion(uint64_t handle) = 0;
  virtual absl::StatusOr<Resident> FindResident(uint64_t handle) = 0;
};

}  // namespace warpmill::plan
