// Turns a request into a program. All validation and all type rules are behind this call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "server/plan/program.h"
#include "server/plan/type.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::plan {

inline constexpr int kMaxSteps = 4096;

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

// The program refers to `request` and to what `catalog` found, which must outlive it.
absl::StatusOr<Program> MakeProgram(const v1::RunRequest& request, Catalog& catalog);

}  // namespace warpmill::plan
