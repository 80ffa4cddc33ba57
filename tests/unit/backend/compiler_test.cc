#include "server/backend/cuda/compiler.h"

#include "gmock/gmock.h"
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
