// What holds across jobs, and across the steps of one.
#include <thread>
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

// Tiles wait for their predecessors' totals, while other jobs' blocks compete for the device.
TEST(Jobs, ManyThreadsScanAndSelectAtOnce) {
  const int rounds = OnGpu() ? 12 : 2;
  std::vector<std::jthread> threads(16);
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([=] {
      ASSERT_OK_AND_ASSIGN(const Client client, thread % 4 == 0 ? NewClient() : TheClient());
      const ref::Array data = Mixed(ref::kInt32, 100'000 + 60'001 * thread, thread);
      const ref::Answer sums = ref::Scan(data, {kSum});
      const ref::Answer positive =
          ref::Select(data, ref::Compare(data, ref::Comparison::kGreater, int64_t{0}));
      Trial trial(
          {.input = thread % 2 == 0 ? Home::kResident : Home::kShared, .output = Home::kOrdinary},
          client);
      const Array x = trial.Input(data);
      for (int round = 0; round < rounds; ++round) {
        // Several of each, so that the device is busy for longer than checking takes.
        for (int copy = 0; copy < 2; ++copy) {
          trial.Expect("scan", CumulativeSum(x), sums);
          trial.Expect("select", Select(x, x > 0), positive);
        }
        trial.Run();
      }
    });
  }
}

TEST(Jobs, AChangedConstantOrLengthCompilesNothing) {
  const auto run = [](size_t length, int64_t constant) {
    const ref::Array data = Telling(ref::kInt32, length, {kSum});
    Trial trial({.spare = length});
    trial.Select(data, ref::Comparison::kLess, constant);
    trial.Scan(data, {.op = kSum, .initial = constant});
    trial.Reduce(data, {{.op = kMax, .initial = constant}});
    return trial.Run().compiles;
  };
  run(50'000, 5);
  EXPECT_EQ(run(50'000, -77'777), 0);
  EXPECT_EQ(run(60'001, 0), 0);
}

TEST(Jobs, StepsTakeLengthsAndValuesFromEarlierOnes) {
  const ref::Array data = Telling(ref::kInt32, kManyTiles, {kSum});
  const ref::Array kept =
      ref::Select(data, ref::Compare(data, ref::Comparison::kGreater, int64_t{0}));
  const ref::Array ordered = ref::Take(kept, ref::ArgSort(kept, true));
  const ref::Real lowest = ordered[ordered.size() - 1];
  for (const bool unfused : {false, true}) {
    const Client client = TheClient().With({.unfused = unfused});
    Trial trial({.output = Home::kOrdinary}, client);
    const Array x = trial.Input(data);
    const Array sorted = Sort(Select(x, x > 0), {.descending = true});
    trial.Expect("sort", sorted, ordered);
    trial.Expect("scan", CumulativeSum(sorted, {.initial = Min(sorted)}),
                 ref::Scan(ordered, {.op = kSum, .initial = lowest}));
    trial.Expect("select", Select(sorted, sorted > Max(x)), ref::Array{ref::kInt32});
    EXPECT_GE(trial.Run().stages, 2);
  }
}

}  // namespace
}  // namespace warpmill::conformance
