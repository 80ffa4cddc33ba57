// Linked into every test program. A run that asks for the GPU must not pass by skipping.
#include <cstdlib>
#include <string_view>

#include "gtest/gtest.h"

namespace warpmill {
namespace {

class FailSkips : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped())
      ADD_FAILURE() << "No test may skip with WARPMILL_TEST_DEVICE=cuda";
  }
};

[[maybe_unused]] const bool kRegistered = [] {
  const char* device = std::getenv("WARPMILL_TEST_DEVICE");
  if (device == nullptr || device != std::string_view("cuda")) return false;
  testing::UnitTest::GetInstance()->listeners().Append(new FailSkips);
  return true;
}();

}  // namespace
}  // namespace warpmill
