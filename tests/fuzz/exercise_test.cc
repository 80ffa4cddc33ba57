#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace warpmill::fuzz {
namespace {

// If too few plans got past validation, the fuzzer would be trying little else.
TEST(ExerciseTest, RandomBytesMakePlansThatOftenExecute) {
  std::mt19937 random(1);
  Tally tally;
  std::vector<uint8_t> bytes(300);
  for (int i = 0; i < 1000; ++i) {
    std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random()); });
    Exercise(bytes, tally);
  }
  EXPECT_GT(tally.executed * 5, tally.plans);
}

}  // namespace
}  // namespace warpmill::fuzz
