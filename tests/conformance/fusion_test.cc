// What a job costs, in launches, memory and compilations.
#include <cstdint>
#include <vector>

#include "tests/conformance/sweep.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

constexpr int64_t kLength = 300'007;
// Room for results that are scalars and for a kernel's scratch, but not for a bit an element.
constexpr int64_t kNoArray = kLength / 8;

class Fusion : public testing::Test {
 protected:
  // Its results are right.
  Report Cost(const std::vector<Array>& arrays,
              Trial::Location where = Trial::Location::current()) {
    trial.Check(arrays, "", where);
    return trial.Run();
  }

  Trial trial{{.input = Home::kResident, .output = Home::kResident}};
  const Array x = trial.Input(Mixed(ref::kInt32, kLength));
};

TEST_F(Fusion, ASumOfASelectionIsOnePassWithNoTemporary) {
  const Array total = Sum(Select(x, x < 1000) * 2);
  const Report fused = Cost({total});
  EXPECT_EQ(fused.launches, 1);
  EXPECT_EQ(fused.stages, 1);
  EXPECT_LT(fused.peak_bytes, kNoArray);

  Report unfused;
  ASSERT_OK(TheClient().With({.unfused = true, .report = &unfused}).Compute(total));
  EXPECT_GE(unfused.launches, 3);
  EXPECT_GT(unfused.peak_bytes, 4 * kLength);
}

TEST_F(Fusion, AChangedConstantCompilesNothing) {
  const auto run = [&](int bound, int factor, int64_t start) {
    const Array part = Slice(x, {.start = start});
    return Cost({Sum(Select(x, x < bound) * factor), Max(part * factor + bound),
                 Sum(Random(Type::kInt32, start, {.seed = static_cast<uint64_t>(start)}))})
        .compiles;
  };
  run(1000, 2, 100);
  EXPECT_EQ(run(-7, 3, 5001), 0);
  // Nor do constants that are equal, or that a simplifier would like.
  EXPECT_EQ(run(0, 0, 1), 0);
  EXPECT_EQ(run(1, 1, 2), 0);
}

TEST_F(Fusion, ReductionsOfOneArrayShareAPass) {
  const Report report = Cost({Sum(x), Min(x), Max(x), ArgMax(x).index, Any(x > 5), Sum(x & 255),
                              Reduce(x, Operator::kBitXor)});
  EXPECT_EQ(report.launches, 1);
  EXPECT_LT(report.peak_bytes, 4 * kNoArray);
}

TEST_F(Fusion, AnExpressionJoinsThePrimitiveThatTakesIt) {
  const Array y = Abs(x >> 3) * 5 + 1;
  for (const Array& result :
       {y, Max(y), CumulativeSum(y, {.type = Type::kInt32}), Select(y, y % 3 == 0)}) {
    const Report report = Cost({result});
    EXPECT_EQ(report.launches, 1);
    EXPECT_LT(report.peak_bytes, 4 * kLength + kNoArray);
  }
}

TEST_F(Fusion, ViewsCostNoMemory) {
  const Array views[] = {Slice(x, {.start = 5, .stop = -5}),
                         Slice(Reverse(x), {.start = 1, .step = 3}) * 3, Arange(kLength) ^ x,
                         Fill(3, kLength) + Random(Type::kUint16, kLength)};
  for (const Array& view : views) {
    const Report report = Cost({Sum(view)});
    EXPECT_EQ(report.launches, 1);
    EXPECT_LT(report.peak_bytes, kNoArray);
  }
}

TEST_F(Fusion, DeadStepsDoNotRun) {
  const Array live =
      WrittenStep("reduce { array: '$0' operator: SUM }",
                  {x, Sort(x), x % 0, Gather(x, x), CumulativeSum(Fill(1, int64_t{1} << 36))});
  for (const bool unfused : {false, true}) {
    Report report;
    ASSERT_OK_AND_ASSIGN(const AnyBuffer sum,
                         TheClient().With({.unfused = unfused, .report = &report}).Compute(live));
    EXPECT_EQ(trial.Predict({Sum(x)}).outputs[0].Fault(Load(sum)), std::nullopt);
    EXPECT_EQ(report.launches, 1);
    EXPECT_LT(report.peak_bytes, kNoArray);
  }
}

TEST_F(Fusion, AResultThatIsNotWantedTakesNoMemory) {
  const Array wide = trial.Input(Mixed(ref::kInt64, kLength));
  EXPECT_LT(Cost({SelectEach({x, wide}, x > 0)[0]}).peak_bytes, 4 * kLength + kNoArray);
}

TEST_F(Fusion, ACommonPartIsComputedOnce) {
  // Written twice, stored once.
  EXPECT_EQ(Cost({Sort(x * 3 + 1), ArgSort(x * 3 + 1)}).launches, 3);
  EXPECT_EQ(Cost({Select(x, x > 9), Nonzero(x > 9)}).launches, 1);
  // A search is too costly to repeat in each of its users.
  const Array places = SearchSorted(trial.Input(Ordered(Mixed(ref::kInt32, 1000))), x);
  EXPECT_EQ(Cost({CumulativeSum(places), Max(places)}).launches, 3);
}

TEST_F(Fusion, SharedPartsDoNotMultiply) {
  // As a tree, this would have 2^40 leaves.
  Array y = Slice(x, {.stop = 1000});
  for (int round = 0; round < 40; ++round) y = y + (y >> 1);
  EXPECT_LE(Cost({y}).launches, 4);
}

TEST_F(Fusion, ALongChainFreesItsIntermediates) {
  Array y = x;
  for (int round = 0; round < 12; ++round) y = CumulativeSum(y ^ round, {.type = Type::kInt32});
  const Report report = Cost({y});
  EXPECT_EQ(report.launches, 12);
  EXPECT_LT(report.peak_bytes, 2 * (4 * kLength + kNoArray));
}

TEST_F(Fusion, AnExpressionFarLongerThanAKernelIsRight) {
  const Array start = Slice(x, {.stop = 3001});
  Array y = start;
  for (int round = 0; round < 500; ++round) y = (y * 5 + round) ^ start;
  EXPECT_GT(Cost({Sum(y)}).launches, 1);
}

TEST_F(Fusion, AnExpressionOfMoreArraysAndChecksThanAKernelTakesIsRight) {
  Array total = trial.Input(Mixed(ref::kInt32, 3001));
  for (uint64_t seed = 1; seed <= 80; ++seed) {
    total = total + 1000 % (trial.Input(Mixed(ref::kInt32, 3001, seed)) | 1);
  }
  EXPECT_GT(Cost({total}).launches, 1);
}

TEST_F(Fusion, MoreResultsThanAKernelGivesAreRight) {
  const Array y = Slice(x, {.stop = 20'001});
  std::vector<Array> columns;
  std::vector<Array> sums;
  for (int i = 0; i < 24; ++i) {
    columns.push_back(y + i);
    sums.push_back(Sum(y >> i));
  }
  EXPECT_LE(Cost(sums).launches, 4);
  EXPECT_LE(Cost(SelectEach(columns, y > 0)).launches, 4);
}

}  // namespace
}  // namespace warpmill::conformance
