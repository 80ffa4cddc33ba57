// What a whole plan must give.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/reference/answer.h"

namespace warpmill::v1 {
class Plan;
}

namespace warpmill::reference {

// The result of a step or of an expression.
struct Value : Answer {
  // NOLINTBEGIN(google-explicit-constructor)
  Value(Array exact, bool scalar = false) : Answer(std::move(exact)), scalar(scalar) {}
  Value(Answer answer, bool scalar = false) : Answer(std::move(answer)), scalar(scalar) {}
  // NOLINTEND(google-explicit-constructor)

  bool scalar;
  // A constant that has no type of its own, held as INT64, UINT64 or FLOAT64.
  bool weak = false;
};

struct Outcome {
  // One for each of the plan's outputs, unless there are faults.
  std::vector<Value> outputs;
  // What is wrong with each step that has all its operands and still fails, by its index.
  std::map<int, std::string> faults;
  // False if a step reads floats that may be rounded in several ways: nothing here holds then.
  bool definite = true;
};

// Runs every step, one after another. The plan is well formed, and its inputs are packed.
Outcome Interpret(const v1::Plan& plan);

}  // namespace warpmill::reference
