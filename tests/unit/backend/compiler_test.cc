#include "server/backend/cuda/compiler.h"

#include <csignal>
#include <future>

#include "gmock/gmock.h"
#include "server/backend/cuda/compile_helper.h"
#include "tests/support/status.h"
#include "tests/unit/backend/scratch_directory.h"

namespace warpmill::backend::cuda {
namespace {

using testing::HasSubstr;

constexpr std::string_view kSource = R"(
#include "kernels/core/folds.h"
#include "kernels/core/key_order.h"
extern "C" __global__ void twice(double* x) {
  *x = warpmill::kernels::functions::Add{}(*x, *x);
})";

std::string Daemon() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("warpmilld");
}

class CompilerTest : public testing::Test {
 protected:
  // With a new compiler each time, as after a restart.
  Compiler::Binary Compile(std::string_view source, int architecture = 90) const {
    return Compiler::Create({architecture, cache_}).value()->Compile(source).value();
  }

  const ScratchDirectory scratch_;
  std::filesystem::path cache_ = scratch_.path() / "cache";
};

TEST_F(CompilerTest, CompilesWithTheEmbeddedHeadersAndNoCache) {
  cache_.clear();
  const Compiler::Binary binary = Compile(kSource);
  EXPECT_TRUE(binary.cubin.starts_with("\177ELF"));
  EXPECT_NE(binary.cubin.find("twice"), std::string::npos);
  EXPECT_FALSE(Compile(kSource).from_cache);
}

TEST_F(CompilerTest, CachesBySourceAndArchitecture) {
  const Compiler::Binary first = Compile(kSource);
  const Compiler::Binary second = Compile(kSource);
  EXPECT_FALSE(first.from_cache);
  EXPECT_TRUE(second.from_cache);
  EXPECT_TRUE(first.cubin == second.cubin);
  EXPECT_FALSE(Compile(kSource, 75).from_cache);
  EXPECT_FALSE(Compile(std::string(kSource) + ";").from_cache);
}

TEST_F(CompilerTest, AFailureCarriesTheLog) {
  ASSERT_OK_AND_ASSIGN(const auto compiler, Compiler::Create({90, cache_}));
  EXPECT_THAT(compiler->Compile("__global__ void f() { misspelt(); }"),
              StatusIs(absl::StatusCode::kInternal, HasSubstr("\"misspelt\" is undefined")));
  EXPECT_TRUE(std::filesystem::is_empty(cache_));
}

TEST_F(CompilerTest, AHelperGivesTheSameCubinOrNone) {
  for (const auto disposition : {SIG_IGN, SIG_DFL}) {
    std::signal(SIGCHLD, disposition);
    ASSERT_OK_AND_ASSIGN(const std::string cubin, AskHelper(Daemon(), 90, kSource));
    EXPECT_TRUE(cubin == Compile(kSource).cubin);
  }
  EXPECT_THAT(AskHelper(Daemon(), 90, "misspelt"), StatusIs(absl::StatusCode::kInternal));
  EXPECT_THAT(AskHelper(Daemon(), 90, ""), StatusIs(absl::StatusCode::kInternal));
  EXPECT_THAT(AskHelper("/bin/true", 90, kSource), StatusIs(absl::StatusCode::kInternal));
  EXPECT_THAT(AskHelper(scratch_.path() / "none", 90, kSource),
              StatusIs(absl::StatusCode::kNotFound));
}

TEST_F(CompilerTest, ManyCompileAtOnceWhetherOrNotTheHelperWorks) {
  const std::string expected = Compile(kSource).cubin;
  for (const std::string& helper : {Daemon(), std::string("/bin/false")}) {
    ASSERT_OK_AND_ASSIGN(const auto compiler,
                         Compiler::Create({.architecture = 90, .helper = helper}));
    std::vector<std::future<absl::StatusOr<Compiler::Binary>>> results(5);
    for (auto& result : results) {
      result = std::async(std::launch::async, [&] { return compiler->Compile(kSource); });
    }
    for (auto& result : results) EXPECT_TRUE(result.get().value().cubin == expected);
  }
}

TEST_F(CompilerTest, RefusesAnUnknownArchitecture) {
  EXPECT_THAT(Compiler::Create({.architecture = 35}),
              StatusIs(absl::StatusCode::kFailedPrecondition, HasSubstr("sm_35")));
}

TEST_F(CompilerTest, RefusesACacheThatOthersCanWrite) {
  std::filesystem::permissions(scratch_.path(), std::filesystem::perms::all);
  EXPECT_THAT(Compiler::Create({90, scratch_.path()}),
              StatusIs(absl::StatusCode::kFailedPrecondition, HasSubstr("0700")));
}

TEST_F(CompilerTest, WorksWhenTheCacheCannotBeWritten) {
  ASSERT_OK_AND_ASSIGN(const auto compiler, Compiler::Create({90, cache_}));
  std::filesystem::remove(cache_);
  EXPECT_OK(compiler->Compile(kSource));

  scratch_.Write(cache_, "a file in the way");
  EXPECT_FALSE(Compile(kSource).cubin.empty());
}

}  // namespace
}  // namespace warpmill::backend::cuda
