// Plans of any steps, put together at random.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/conformance/trial.h"

namespace warpmill::conformance {

struct PlanOptions {
  uint64_t seed;
  int steps;
  std::span<const ref::Type> types;  // Of inputs and casts. At least one is an integer type.
  size_t length;                     // Of the first input.
  // Whether a step may fail, with no result left out that could hide it. If not, some are.
  bool reckless;
};

struct RandomPlan {
  std::vector<Array> outputs;
  std::string steps;  // Their kinds, in order.
};

// The same options always give the same plan. Its inputs are those of `trial`.
RandomPlan MakeRandomPlan(Trial& trial, const PlanOptions& options);

}  // namespace warpmill::conformance
