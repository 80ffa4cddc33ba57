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
      Trial trial(
          {.input = thread % 2 == 0 ? Home::kResident : Home::kShared, .output = Home::kOrdinary},
          client);
      const Array x = trial.Input(data);
      const ref::Answer positive = trial.Predict({Select(x, x > 0)}).outputs[0];
      for (int round = 0; round < rounds; ++round) {
        // Several of each, so that the device is busy for longer than checking takes.
        for (const Array& same : {x, x + 0}) {
          trial.Expect("scan", CumulativeSum(same), sums);
          trial.Expect("select", Select(same, same > 0), positive);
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
    const Array x = trial.Input(data);
    trial.Check({Select(x, x < constant)});
    trial.Scan(data, {.op = kSum, .initial = constant});
    trial.Reduce(data, {{.op = kMax, .initial = constant}});
    return trial.Run().compiles;
  };
  run(50'000, 5);
  EXPECT_EQ(run(50'000, -77'777), 0);
  EXPECT_EQ(run(60'001, 0), 0);
}

TEST(Jobs, StepsTakeLengthsAndValuesFromEarlierOnes) {
  Trial trial({.output = Home::kOrdinary});
  const Array x = trial.Input(Telling(ref::kInt32, kManyTiles, {kSum}));
  const Array sorted = Sort(Select(x, x > 0), {.descending = true});
  const std::vector<Array> results = {sorted, CumulativeSum(sorted, {.initial = Min(sorted)}),
                                      Select(sorted, sorted > Max(x))};
  trial.Check(results);
  trial.RunFusedAndUnfused();
  trial.Check(results);
  EXPECT_GE(trial.Run().stages, 2);
}

}  // namespace
}  // namespace warpmill::conformance
