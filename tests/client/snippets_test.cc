// Runs the blocks of C++ in README.md and docs/cpp-client.md, which snippets.cmake extracts.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <ranges>
#include <vector>

#include "tests/client/remote_fixture.h"

namespace warpmill {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;

constexpr int kReadmeBlocks =
#include "snippets/readme_count.inc"
    ;
constexpr int kClientBlocks =
#include "snippets/client_count.inc"
    ;
static_assert(kReadmeBlocks == 1 && kClientBlocks == 7, "Give each block of C++ a test below");

// The environment leads to the test's own daemon, and holds no identity.
class Snippets : public WithSite {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(WithSite::SetUp());
    remote_ = As("physics");
    ClearEnvironment();
    setenv("WARPMILL_ADDRESS", daemon_->address().c_str(), 1);
    setenv("WARPMILL_CA_FILE", remote_.ca_file.c_str(), 1);
  }

  void TearDown() override { ClearEnvironment(); }

  static void ClearEnvironment() {
    for (const char* name :
         {"WARPMILL_ADDRESS", "WARPMILL_TOKEN", "WARPMILL_TOKEN_FILE", "WARPMILL_CA_FILE",
          "WARPMILL_CERT_FILE", "WARPMILL_KEY_FILE", "WARPMILL_SERVER_NAME"}) {
      unsetenv(name);
    }
  }

  ClientOptions remote_;
};

int Fail(const absl::Status& status) {
  ADD_FAILURE() << status;
  return 1;
}

TEST_F(Snippets, Readme) {
#include "snippets/readme_1.inc"
  EXPECT_THAT(sorted, IsOkAndHolds(ElementsAre(-4, 9, 15, 26, 31)));
}

TEST_F(Snippets, FirstProgram) {
  const auto program = [] {
#include "snippets/client_1.inc"
    return 0;
  };
  testing::internal::CaptureStdout();
  program();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-4\n9\n15\n26\n31\n");
}

TEST_F(Snippets, RemoteDaemon) {
#include "snippets/client_2.inc"
  ASSERT_OK(client);
  EXPECT_EQ(client->Describe().value().caller, "physics");
}

TEST_F(Snippets, PrivateDaemon) {
#include "snippets/client_3.inc"
  ASSERT_OK(client);
  EXPECT_TRUE(client->Describe().value().administrator);
}

TEST_F(Snippets, ArraysAndJobs) {
  const auto client = Client::Connect();
#include "snippets/client_4.inc"
  EXPECT_THAT(ordered, ElementsAre(20, 10, 5));
  EXPECT_THAT(total.item(), DoubleEq(42));
#include "snippets/client_5.inc"
  EXPECT_THAT(dearest_days, IsOkAndHolds(ElementsAre(10472)));
}

TEST_F(Snippets, Memory) {
  const auto client = Client::Connect();
#include "snippets/client_6.inc"
  ASSERT_OK(written);
  EXPECT_TRUE(std::ranges::equal(keys, std::views::iota(0, 100'000) | std::views::reverse));
}

TEST_F(Snippets, DeadlinesAndReports) {
  const auto client = Client::Connect();
#include "snippets/client_7.inc"
  EXPECT_THAT(sum, IsOkAndHolds(ElementsAre(499'500)));
  EXPECT_EQ(report.round_trips, 1);
}

}  // namespace
}  // namespace warpmill
