// Runs the example that nvcc builds from warpmill::kernels alone.
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/execute.h"

namespace warpmill {
namespace {

TEST(KernelsExample, AgreesWithTheHost) {
  constexpr int kNoGpu = 77;
  const auto [status, output] = Execute("warpmill_kernels_example", "");
  if (status == kNoGpu) GTEST_SKIP() << output;
  EXPECT_EQ(status, 0);
  EXPECT_THAT(output, testing::ContainsRegex("^[1-9][0-9]* spikes .* the host agrees"));
}

}  // namespace
}  // namespace warpmill
