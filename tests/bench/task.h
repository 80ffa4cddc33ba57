// What a row computes, said once for warpmill and once for CUB.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/bench/column.h"
#include "tests/bench/data.h"
#include "tests/bench/peer.h"
#include "tests/bench/table.h"

namespace warpmill::bench {

struct Task {
  struct Input {
    std::string name;  // In the plan. Empty if only the peer needs it.
    Type type;
    Distribution distribution;
    // If there are any, the elements of an int32 input, in place of a draw from `distribution`.
    std::vector<int32_t> given = {};

    int LengthBeside(int drawn) const {
      return given.empty() ? drawn : static_cast<int>(given.size());
    }
  };
  struct Output {
    Type type;
    int capacity;
  };

  int length;  // Of each input that is drawn.
  std::vector<Input> inputs;

  // A v1::Plan in text format, without its inputs and outputs.
  std::string steps;
  // For each of the peer's answers, its name in the plan. Empty if only the peer gives it.
  std::vector<std::string> results;

  Peer peer;
  std::vector<Output> peer_outputs;
  // What turns the peer's outputs into its answers, in order.
  std::vector<absl::Status (Table::*)()> adapters = {};
  // If set, gives the expected answers in place of `peer`.
  Peer precise_peer = nullptr;
  // Whether float outputs are sums, which may differ by rounding.
  bool rounded = false;
};

// `name` is OPERATION/TYPES/DISTRIBUTION/COUNT.
absl::StatusOr<Task> ParseTask(std::string_view name);

}  // namespace warpmill::bench
