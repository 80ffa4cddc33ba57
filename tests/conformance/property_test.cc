// Random plans give the reference's results or its errors, fused and unfused.
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "tests/conformance/random_plan.h"

namespace warpmill::conformance {
namespace {

void CheckPlan(const PlanOptions& options) {
  Trial trial(Layout::ForTurn(options.seed));
  const RandomPlan plan = MakeRandomPlan(trial, options);
  SCOPED_TRACE(absl::StrCat("seed ", options.seed, ": ", plan.steps));
  trial.CheckEither(plan.outputs);
  trial.RunFusedAndUnfused();
}

// The parameter is a batch of seeds, so that shards share the work.
class RandomPlans : public testing::TestWithParam<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, RandomPlans, testing::Range<uint64_t>(0, 12));

// On a GPU nearly every step is a new kernel, and fewer types make for fewer of them.
void CheckShortPlans(uint64_t batch) {
  constexpr ref::Type kFewTypes[] = {ref::kInt32, ref::kFloat32};
  for (const uint64_t seed : {2 * batch, 2 * batch + 1}) {
    CheckPlan({seed, OnGpu() ? 2 : 4, kFewTypes, 40'000, /*reckless=*/seed % 3 == 0});
  }
}

void CheckLongPlans(uint64_t batch) {
  constexpr size_t kLengths[] = {60, 7, 200, 1, 1100, 24, 0, 90, 33};
  constexpr uint64_t kSeeds = 200;
  for (uint64_t seed = kSeeds * batch; seed < kSeeds * (batch + 1); ++seed) {
    CheckPlan({seed, static_cast<int>(3 + seed % 10), ref::kTypes, kLengths[seed % 9],
               /*reckless=*/seed % 4 == 3});
  }
}

TEST_P(RandomPlans, AgreeWithTheReference) {
  CheckShortPlans(GetParam());
  if (!OnGpu()) CheckLongPlans(GetParam());
}

}  // namespace
}  // namespace warpmill::conformance
