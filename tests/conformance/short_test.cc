// Every primitive and every path of the sort, with few kernels and little data: a run that
// compute-sanitizer can afford, as --gtest_filter='Short*'.
#include <algorithm>
#include <string_view>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

constexpr Layout kAligned = {.input = Home::kResident, .output = Home::kResident};
constexpr Layout kMisaligned = {.input_offset = 1, .output_offset = 3, .spare = 70'001};

ref::Array Keys(std::string_view name, const ref::Type& type, size_t length) {
  return Generate(type, length,
                  std::ranges::find(Distributions(), name, &Distribution::name)->element);
}

TEST(Short, ReduceScanAndSelect) {
  for (const Layout& layout : {kAligned, kMisaligned}) {
    for (const size_t length : {0, 33, 70'001}) {
      Trial trial(layout);
      trial.Reduce(Telling(ref::kFloat32, length, {kSum}), {{kSum}, {kArgMax}});
      trial.Run();
      trial.Scan(Telling(ref::kFloat32, length, {kSum}), {kSum});
      trial.Scan(Mixed(ref::kUint8, length),
                 {.op = kSum, .initial = 5, .exclusive = true, .reverse = true});
      const Array x = trial.Input(Mixed(ref::kInt32, length));
      trial.Check({Select(x, x > 0)});
      trial.Select({Mixed(ref::kInt8, length), Mixed(ref::kFloat64, length)}, Mask(length, 0.5));
      trial.Run();
    }
  }
}

TEST(Short, PartitionRunsAndSegments) {
  for (const Layout& layout : {kAligned, kMisaligned}) {
    for (const size_t length : {0, 33, 70'001}) {
      Trial trial(layout);
      const Partitioned parts =
          Partition(trial.Input(Mixed(ref::kInt16, length)), trial.Input(Mask(length, 0.5)));
      trial.Check({parts.selected, parts.rejected});

      const ref::Array offsets = Offsets(length, Cut::kSkewed);
      const Array values = trial.Input(Telling(ref::kFloat32, length, {kSum}));
      const Runs runs =
          FindRuns({trial.Input(RunKeys(ref::kInt32, offsets))},
                   {.aggregates = {{Operator::kSum, values}, {Operator::kArgMax, values}}});
      trial.Check({runs.keys[0], runs.aggregates[0], runs.aggregates[1], runs.lengths});
      const Segments segments = Segments::ByOffsets(trial.Input(offsets));
      trial.Check({CumulativeSum(values, {.segments = segments}),
                   Sum(values, {.segments = segments}), Sort(values, {.segments = segments}),
                   ArgSort(values, {.segments = segments})});
      const RunLengths encoded = RunLengthEncode(trial.Input(RunKeys(ref::kUint8, offsets)));
      const Groups groups =
          GroupBy({trial.Input(Tied(ref::kInt32, length, 200))}, {{Operator::kSum, values}});
      trial.Check({NonTrivialRuns(trial.Input(RunKeys(ref::kUint8, offsets))).lengths});
      trial.Check({encoded.values, encoded.lengths, groups.keys[0], groups.aggregates[0]});
      trial.Run();
    }
  }
}

TEST(Short, ScatterHistogramAndSearch) {
  for (const Layout& layout : {kAligned, kMisaligned}) {
    for (const size_t length : {1, 33, 70'001}) {
      Trial trial(layout);
      const Array x = trial.Input(Keys("Normal", ref::kFloat32, length));
      trial.Check({Scatter(x, trial.Input(Places(ref::kInt32, length, length)), x)});
      // In one block's memory, in several windows of it, and in global memory.
      for (const int bins : {10, 100'000, 300'000}) {
        trial.Check({Histogram(x, bins, {.low = -200, .high = 200}).counts});
      }
      trial.Check({SearchSorted(trial.Input(Ordered(Mixed(ref::kFloat32, length / 2))), x)});
      trial.Run();
    }
  }
}

TEST(Short, ScanOverSeveralLevelsOfTiles) {
  Trial trial(kAligned);
  trial.Scan(Telling(ref::kFloat32, 1'200'000, {kSum}), {kSum});
  trial.Run();
}

TEST(Short, SortOnChip) {
  for (const size_t length : {1, 100, 5000}) {
    SortTrials(Mixed(ref::kUint32, length), false).Keys(kMisaligned);
    SortTrials(Mixed(ref::kFloat64, length), true).Indices(kMisaligned);
  }
}

TEST(Short, SortByMerging) {
  SortTrials(Keys("UniformBits", ref::kUint32, 100'000), false).Keys(kMisaligned);
  SortTrials(Keys("Zipf", ref::kFloat64, 50'000), true).Indices(kAligned);
  SortTrials(Mixed(ref::kFloat16, 20'001), false)
      .Values({Mixed(ref::kFloat32, 20'001, 1)}, kMisaligned);
}

TEST(Short, SortOfEvenKeys) {
  SortTrials(Keys("Normal", ref::kFloat64, TooManyToMerge(8)), true).Indices(kAligned);
  SortTrials(Keys("UniformBits", ref::kUint32, 3'000'000), false).Keys(kMisaligned);
}

TEST(Short, SortOfKeysThatOverflowBucketsAndCrowdBins) {
  for (const std::string_view name : {"AllEqual", "Zipf", "NestedClusters", "UnlikeAStridedSample",
                                      "SmallRangeWithStrays", "DozensOfEach"}) {
    SortTrials(Keys(name, ref::kUint32, TooManyToMerge(4)), true).Keys(kAligned);
    SortTrials(Keys(name, ref::kFloat64, TooManyToMerge(8)), false).Indices(kAligned);
  }
}

TEST(Short, SortOfNarrowKeysAndOfPairs) {
  SortTrials(Mixed(ref::kInt8, 70'001), false).Keys(kMisaligned);
  SortTrials(Mixed(ref::kFloat16, TooManyToMerge(2)), true).Keys(kAligned);
  const size_t length = TooManyToMerge(4);
  SortTrials(Keys("NestedClusters", ref::kFloat32, length), true).Indices(kMisaligned);
  SortTrials(Mixed(ref::kUint32, length), false)
      .Values({Mixed(ref::kFloat32, length, 1)}, kMisaligned);
}

}  // namespace
}  // namespace warpmill::conformance
