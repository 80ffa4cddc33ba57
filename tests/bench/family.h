// The families of rows. To add one, write its peer, and a function and a line in families.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/column.h"
#include "tests/bench/data.h"
#include "tests/bench/task.h"

namespace warpmill::bench {

// The parts of a row's name that follow its operation.
struct Spec {
  std::vector<Type> types;
  // A family's own parameter, such as "k1000". A distribution may follow it after a plus sign.
  std::string_view variant;
  std::string_view distribution;  // Empty for the family's usual one.
  int count;

  absl::StatusOr<Distribution> ParseDistribution(
      Distribution::Shape usual = Distribution::kUniform) const;

  // These read the variant.
  absl::StatusOr<std::vector<int32_t>> ParseOffsets() const;
  // N, from 1 to `most`, for a variant that is `prefix` and then N.
  absl::StatusOr<uint64_t> ParseNumber(std::string_view prefix, uint64_t most) const;
};

struct Family {
  std::string_view operation;
  size_t types;  // How many a name has.
  absl::StatusOr<Task> (*make)(const Spec&);
  bool has_variant = false;
};

std::span<const Family> Families();

}  // namespace warpmill::bench
