// Runs the programs of clients/examples, which are beside this one.
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/client/fixture.h"
#include "tests/support/execute.h"

namespace warpmill {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Pair;

std::pair<int, std::string> Demo(const std::string& contents) {
  const std::string path = absl::StrCat(testing::TempDir(), "warpmill-demo-", getpid());
  std::ofstream(path, std::ios::binary) << contents;
  auto outcome = Execute("warpmill_demo", absl::StrCat("'", path, "'"));
  std::filesystem::remove(path);
  return outcome;
}

std::string Raw(const std::vector<double>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

using SortExample = WithDaemon;

TEST_F(SortExample, FindsItsDaemonByTheEnvironment) {
  const std::string environment = absl::StrCat("WARPMILL_ADDRESS='", daemon_->address(), "'");
  EXPECT_THAT(Execute("warpmill_sort_example", "", environment), Pair(0, "-4\n9\n15\n26\n31\n"));
  ASSERT_OK(daemon_->Stop());
  EXPECT_THAT(Execute("warpmill_sort_example", "", environment), Pair(1, HasSubstr("start one")));
}

TEST(Demo, GeneratesValuesAndChecksItsAnswers) {
  EXPECT_THAT(Execute("warpmill_demo", ""),
              Pair(0, AllOf(HasSubstr("device "), HasSubstr("agrees"))));
}

TEST(Demo, SkipsNans) {
  EXPECT_THAT(Demo(Raw({NAN, 1012.3, -2.5, NAN, 23'000'000.1})),
              Pair(0, HasSubstr("lowest   -2.5\nhighest  23000000.1\nsum      23001009.9\n")));
}

TEST(Demo, TakesOneValueOrInfiniteOnes) {
  EXPECT_THAT(Demo(Raw({0.1})), Pair(0, HasSubstr("sum      0.1\n")));
  EXPECT_THAT(Demo(Raw({INFINITY, 1, -INFINITY})), Pair(0, HasSubstr("lowest   -inf\n")));
}

TEST(Demo, SaysWhatIsWrongWithAFile) {
  EXPECT_THAT(Demo(""), Pair(1, HasSubstr("is empty")));
  EXPECT_THAT(Demo(Raw({NAN, NAN})), Pair(1, HasSubstr("nothing but NaNs")));
  EXPECT_THAT(Demo(Raw({1, 2}).substr(1)), Pair(1, HasSubstr("15 bytes")));
  EXPECT_THAT(Demo("1.5,2.5\n3.5,4.5\n"), Pair(1, HasSubstr("is text")));
  EXPECT_THAT(Demo("\x93NUMPY\x01 " + Raw({1})), Pair(1, HasSubstr(".npy")));
  EXPECT_THAT(Execute("warpmill_demo", "/nonexistent"), Pair(1, HasSubstr("cannot be read")));
  EXPECT_THAT(Execute("warpmill_demo", "/"), Pair(1, HasSubstr("directory")));
  EXPECT_THAT(Execute("warpmill_demo", "a b"), Pair(2, HasSubstr("usage")));
}

}  // namespace
}  // namespace warpmill
