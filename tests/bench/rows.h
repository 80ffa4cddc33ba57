// The benchmark's rows. A row's name is its whole specification.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/task.h"

namespace warpmill::bench {

struct Row {
  enum class Route : uint8_t {
    kResident,  // The engine in this process, beside CUB.
    kShared,    // The client and a daemon, beside CUB between two copies of pinned memory.
    kSmall,     // The client and a daemon, beside an empty call.
    kUpload,    // A remote client and a daemon, beside bare gRPC. It has no task.
  };

  std::string name;
  Route route;
  std::string operation;
  Task task;
  int clients = 1;
  size_t upload_bytes = 0;
};

std::vector<std::string> StandardRows();

// Each filter is the full name of any row, or else a regular expression that picks from `listed`.
// With no filter, all of `listed`.
absl::StatusOr<std::vector<Row>> SelectRows(std::span<const std::string> listed,
                                            std::span<const std::string_view> filters);

}  // namespace warpmill::bench
