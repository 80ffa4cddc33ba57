// What a row computes, said once for warpmill and once for CUB.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/column.h"
#include "tests/bench/data.h"
#include "tests/bench/peer.h"

namespace warpmill::bench {

struct Task {
  struct Input {
    std::string name;  // In the plan. Empty if only the peer needs it.
    Type type;
    Distribution distribution;
  };
  struct Output {
    std::string name;  // In the plan. Empty if only the peer gives it.
    Type type;
    int capacity;
  };

  int length;  // Of each input.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  // A v1::Plan in text format, without its inputs and outputs.
  std::string steps;
  Peer peer;

  // If set, gives the expected answers in place of `peer`.
  Peer precise_peer = nullptr;
  // Whether the peer's last output is the length of the others.
  bool counted = false;
  // Whether float outputs are sums, which may differ by rounding.
  bool rounded = false;
};

// `name` is OPERATION/TYPES/DISTRIBUTION/COUNT.
absl::StatusOr<Task> ParseTask(std::string_view name);

}  // namespace warpmill::bench
