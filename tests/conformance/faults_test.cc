// Bad input: an error that names the step, whatever is fused with what.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/sweep.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

using testing::HasSubstr;

constexpr size_t kLength = 70'001;

// `usual`, except at one place.
ref::Array AllBut(const ref::Type& type, size_t place, ref::Real exception, ref::Real usual = 1) {
  return Generate(type, kLength,
                  [&](Draw& d) { return d.Value(d.index == place ? exception : usual); });
}

class Faults : public testing::Test {
 protected:
  Array Ints(const ref::Rows& values) { return trial.Input(ref::Indices(values)); }
  Array Reals(const std::vector<ref::Real>& values) {
    return trial.Input(ref::Array::Of(ref::kFloat64, values));
  }
  // Each fails on its own.
  void ExpectEachFails(const std::vector<Array>& arrays,
                       Trial::Location where = Trial::Location::current()) const {
    for (size_t i = 0; i < arrays.size(); ++i) {
      trial.CheckFailure({arrays[i]}, absl::StrCat("#", i), where);
    }
  }

  Trial trial{{.output = Home::kOrdinary}};
};

TEST_F(Faults, AnIndexOutOfRange) {
  const Array x = trial.Input(Mixed(ref::kInt32, 100));
  for (const ref::Type& type : SomeTypes(ref::kIntegerTypes, 1)) {
    std::vector<ref::Real> indices = {100, ref::Highest(type)};
    if (type.kind == ref::Type::kSigned) indices.insert(indices.end(), {-101, ref::Lowest(type)});
    for (size_t turn = 0; const ref::Real index : indices) {
      SCOPED_TRACE(absl::StrCat(type.name, " ", static_cast<double>(index)));
      const Array bad = trial.Input(
          AllBut(type, std::array{kLength - 1, size_t{0}, kLength / 2}[turn++ % 3], index));
      ExpectEachFails({Gather(x, bad), Scatter(x, bad, 1)});
    }
  }
  ExpectEachFails({Gather(x, 100), Gather(Ints({}), Ints({0})), Gather(Ints({}), -1),
                   Scatter(Ints({}), Ints({0}), 1), Gather(Arange(5), Ints({5})),
                   Gather(Fill(1, 5), Ints({-6}))});
}

TEST_F(Faults, OffsetsThatDoNotCoverTheArrayOnce) {
  const Array x = trial.Input(Mixed(ref::kInt32, kLength));
  constexpr int64_t kEnd = kLength;
  const ref::Rows all_offsets[] = {{},
                                   {0},
                                   {1, kEnd},
                                   {-1, kEnd},
                                   {0, kEnd - 1},
                                   {0, kEnd + 1},
                                   {0, 9, 8, kEnd},
                                   {0, -5, kEnd},
                                   {0, INT64_MAX, kEnd},
                                   {0, INT64_MIN, kEnd},
                                   {kEnd, 0},
                                   {0, kEnd, 0, kEnd}};
  for (const ref::Rows& offsets : all_offsets) {
    SCOPED_TRACE(testing::PrintToString(offsets));
    const Segments segments = Segments::ByOffsets(Ints(offsets));
    ExpectEachFails(Variants<Array>(
        {Sum(x, {.segments = segments}), CumulativeSum(x, {.segments = segments}),
         Sort(x, {.segments = segments}), Count(x, {.segments = segments}),
         ArgMax(x, {.segments = segments}).index, ArgSort(x, {.segments = segments}),
         TopK(x, 2, {.segments = segments}).values, TopK(x, 2, {.segments = segments}).offsets},
        2, 0));
  }
  // No segment is written, and the select runs before the fault is known.
  const Segments beyond = Segments::ByOffsets(
      trial.Input(ref::Array::Of(ref::kInt64, std::vector<ref::Real>(kLength + 1, 1e15))));
  ExpectEachFails({Select(x, Any(x, {.segments = beyond}))});
  ExpectEachFails({Sum(Ints({}), {.segments = Segments::ByOffsets(Ints({0, 1}))}),
                   CumulativeSum(Ints({}), {.segments = Segments::ByOffsets(Ints({1}))})});
}

// Segments that overlap are more than any list of a sort has room for.
TEST_F(Faults, OffsetsThatCoverTheArrayManyTimes) {
  for (const int64_t length : {300, 5000, 30'000}) {
    const Array x = trial.Input(Mixed(ref::kInt32, length));
    for (const int64_t entries : {100, 40'000}) {
      const Segments segments =
          Segments::ByOffsets(Cast(Arange(entries) % 2 * length, Type::kInt32));
      ExpectEachFails({Sum(x, {.segments = segments}), Sort(x, {.segments = segments}),
                       ArgSort(x, {.segments = segments})});
    }
  }
  if (OnGpu()) {
    const Array x = trial.Input(Mixed(ref::kInt32, 256));
    const Array offsets = Cast(Arange(1 << 25) % 2 * 256, Type::kInt32);
    ExpectEachFails({Sort(x, {.segments = Segments::ByOffsets(offsets)})});
  }
  ExpectEachFails({Sort(Ints({}), {.segments = Segments::ByOffsets(Ints({1}))})});
}

TEST_F(Faults, ASegmentLengthThatDoesNotDivide) {
  const Array x = Ints({1, 2, 3, 4, 5, 6});
  for (const Array& length : Variants<Array>({Sum(x), 0, -2, 4, 7, Min(x) - 1}, 2, 0)) {
    const Segments segments = Segments::ByLength(length);
    ExpectEachFails(Variants<Array>(
        {Sum(x, {.segments = segments}), Count(x, {.segments = segments}),
         CumulativeSum(x, {.segments = segments}), ArgSort(x, {.segments = segments}),
         TopK(x, 1, {.segments = segments}).offsets},
        1, 0));
  }
}

TEST_F(Faults, AnIntegerDivisionByZero) {
  for (const ref::Type& type : SomeTypes(std::span(ref::kTypes).first(9), 1)) {
    const Array x = trial.Input(Mixed(type, kLength));
    for (const size_t place : {size_t{0}, kLength - 1}) {
      const Array divisors = trial.Input(AllBut(type, place, 0));
      ExpectEachFails({FloorDivide(x, divisors), x % divisors});
    }
    ExpectEachFails({x % 0});
  }
  ExpectEachFails({FloorDivide(Length(Ints({1})), 0), 1 % Sum(Ints({1, -1}))});
}

TEST_F(Faults, AFloatThatDoesNotFit) {
  const Array x = Reals({1, 300, 2});
  ExpectEachFails(Variants<Array>(
      {Sum(x, {.type = Type::kInt8}), Scatter(Ints({1, 2, 3}), Ints({0, 0}), Reals({ref::kNan, 1})),
       CumulativeSum(x, {.type = Type::kUint8}), Arange(100.0, 200, {.type = Type::kInt8}),
       Sum(Ints({1}), {.initial = 1e30}), CumulativeSum(Ints({}), {.initial = NAN}),
       GroupBy({Ints({1, 1, 2})}, {{Operator::kSum, x, Type::kInt8}}).aggregates[0]},
      2, 0));
}

TEST_F(Faults, ANegativeOrVastCount) {
  const Array x = Ints({4, 5, 6});
  for (const Array& count : Variants<Array>({-1, INT64_MIN, Min(x) - 5}, 1, 0)) {
    ExpectEachFails({Repeat(x, count), Fill(1, count), Random(Type::kInt8, count),
                     TopK(x, count).values, Bincount(x, {.min_length = count}),
                     Histogram(x, count).counts});
  }
  for (const Array& count :
       Variants<Array>({(int64_t{1} << 36) + 1, INT64_MAX, UINT64_MAX, Max(x) << 50}, 1, 0)) {
    ExpectEachFails({Repeat(x, count), Fill(1, count), Random(Type::kInt8, count), Arange(count),
                     Bincount(x, {.min_length = count}), Histogram(x, count).counts});
  }
  ExpectEachFails({Repeat(x, Ints({2, -1, 2})), Repeat(x, Ints({INT64_MAX, INT64_MAX, 4})),
                   Bincount(Ints({1, -1})), Bincount(Ints({1, INT64_MAX})),
                   Bincount(Ints({1, -1, 0}), {.weights = x})});
}

TEST_F(Faults, OtherArgumentsOutOfRange) {
  const Array x = Reals({1, 2, 3});
  const Array zero = Sum(Ints({1, -1}));
  ExpectEachFails({Slice(x, {.step = 0}), Arange(5, {.step = 0}), Arange(NAN), Arange(INFINITY),
                   Random(Type::kInt8, 3, {.below = 0}), Random(Type::kInt8, 3, {.below = 200}),
                   Histogram(x, 2, {.low = 2, .high = 1}).counts,
                   Histogram(x, 2, {.low = 0, .high = INFINITY}).edges,
                   HistogramByEdges(x, Reals({1})).counts, Quantile(x, 1.5), Quantile(x, NAN),
                   Quantile(Reals({}), 0.5), Min(Ints({}))});
  ExpectEachFails(Variants<Array>(
      {Slice(x, {.step = zero}), HistogramByEdges(x, Reals({1, 3, 2})).counts,
       Arange(5, {.step = zero}), Random(Type::kInt64, 3, {.below = zero}),
       Histogram(Reals({1, ref::kNan}), 2).counts, HistogramByEdges(x, Reals({1, ref::kNan})).edges,
       Quantile(x, Reals({0.5, -0.1})), Quantile(Select(x, x > 5), 0.5), Max(Select(x, x > 5))},
      2, 0));
}

TEST_F(Faults, ArraysOfDifferentLengths) {
  const Array x = Ints({1, 2, 3});
  for (const Array& y :
       Variants<Array>({Ints({1, 2}), Select(x, x > 1), Ints({}), Ints({0})}, 1, 0)) {
    ExpectEachFails({x + y, Sum(x * y), Select(x, y > 0), Partition(x, y > 0).rejected,
                     SortByKey(x, {y}).keys, SortByKeys({{x}, {y}}).indices, Scatter(x, x - 1, y),
                     Repeat(x, y), ShuffleEach({x, y}, 1)[0], FindRuns({x, y}).lengths,
                     GroupBy({x}, {{Operator::kSum, y}}).keys[0], Bincount(x, {.weights = y}),
                     Sum(x, {.segments = Segments::ByKeys({y})}),
                     MergeByKey({x, {y}}, {x, {x}}).keys});
  }
}

// A sum of `leaves` arrays, as a tree that is as flat or as deep as can be.
std::string SumOf(int leaves, bool flat) {
  if (leaves == 1) return "array: '$0'";
  const int left = flat ? leaves / 2 : 1;
  return absl::StrCat("call { function: ADD arguments { ", SumOf(left, flat), " } arguments { ",
                      SumOf(leaves - left, flat), " } }");
}

TEST_F(Faults, AnExpressionTooLargeOrTooDeep) {
  const Array x = Ints({1, 2, 3});
  const auto sum = [&](int leaves, bool flat) {
    return WrittenStep(absl::StrCat("map { ", SumOf(leaves, flat), " }"), {x});
  };
  trial.Check({sum(512, true), sum(32, false)});
  trial.Run();
  for (const Array& beyond : {sum(513, true), sum(33, false)}) {
    for (const bool unfused : {false, true}) {
      EXPECT_THAT(TheClient().With({.unfused = unfused}).Compute(beyond),
                  StatusIs(absl::StatusCode::kResourceExhausted, HasSubstr("steps[1]")));
    }
  }
}

TEST_F(Faults, FusionAddsNone) {
  const Array x = trial.Input(Mixed(ref::kInt32, kLength));
  const Array y = trial.Input(AllBut(ref::kInt32, kLength / 2, 0));
  const std::vector<Array> kept = SelectEach({x, y}, y != 0);
  const Array front = Slice(y, {.stop = kLength / 2});
  const Array reals = trial.Input(AllBut(ref::kFloat32, 7, ref::kNan));
  const Array places = trial.Input(AllBut(ref::kInt32, 7, kLength));
  for (const Array& result : Variants<Array>(
           {Sum(FloorDivide(kept[0], kept[1])), Max(100 % front),
            Sum(Cast(Select(reals, !IsNan(reals)), Type::kInt32)),
            Sum(Gather(x, Select(places, places < kLength))), CumulativeSum(kept[0] % kept[1]),
            100 % Slice(y, {.start = 1, .step = 2}), 100 % Gather(y, Arange(5)),
            Sum(100 % Partition(y, y == 0).rejected), AdjacentDifference(100 % front),
            100 % Concat({front, front}), 100 % Scatter(y, kLength / 2, 3), 100 % Repeat(y, y),
            Slice(x, {.stop = 0}) % 0, 100 % TopK(y, 9).values,
            Sum(reals, {.type = Type::kInt32, .skip_nan = true})},
           3, 0)) {
    trial.Check({result});
    trial.RunFusedAndUnfused();
  }
}

// Though all that would be in it is known before the job runs.
TEST_F(Faults, AnEmptyArrayHasNone) {
  const Array none = Fill(5, 0);
  trial.Check(
      {none % 0, Cast(Fill(1e30, 0), Type::kInt8), Repeat(Ints({}), -1), Gather(Ints({1}), none)});
  trial.RunFusedAndUnfused();
}

TEST_F(Faults, FusionHidesNone) {
  const Array y = trial.Input(AllBut(ref::kInt32, kLength / 2, 0));
  const Array none = Ints({});
  const std::vector<Array> faulty = {
      100 % y, Gather(y, trial.Input(AllBut(ref::kInt32, kLength / 2, kLength))),
      Cast(trial.Input(AllBut(ref::kFloat32, kLength / 2, ref::kNan)), Type::kInt32)};
  for (const Array& bad : Variants(faulty, 1, 0)) {
    ExpectEachFails(Variants<Array>({Slice(bad, {.stop = 5}),
                                     Sum(Select(bad, y != 0)),
                                     Where(y != 0, bad, 0),
                                     Find(bad == y),
                                     Slice(bad, {.step = 3}),
                                     Slice(bad, {.stop = 0}),
                                     Select(bad, y != 0),
                                     Select(bad, false),
                                     Gather(bad, 0),
                                     Gather(bad, none),
                                     bad * 0,
                                     (y == 7) && bad,
                                     Where(true, y, bad),
                                     Slice(Concat({y, bad}), {.stop = 5}),
                                     Slice(CumulativeSum(bad), {.stop = 1}),
                                     Repeat(bad, 0),
                                     TopK(bad, 0).values,
                                     Scatter(bad, kLength / 2, 1),
                                     Slice(Scatter(y, Fill(0, kLength), bad), {.start = 1}),
                                     UniqueByKey(y * 0, {bad}).values[0],
                                     SearchSorted(bad, none),
                                     IsIn(none, bad),
                                     SetIntersection(none, bad),
                                     Gather(Arange(1), bad * 0),
                                     Fill(Sum(bad), 0),
                                     none + Sum(bad),
                                     IsNan(bad),
                                     IsFinite(bad),
                                     Bincount(bad * 0)},
                                    4, 0));
  }
  const Array scalar = 100 % Min(y);
  ExpectEachFails(Variants<Array>({none + scalar, Fill(scalar, 0), Sum(none, {.initial = scalar}),
                                   Scatter(y, none, scalar), Slice(y + scalar, {.stop = 0})},
                                  1, 0));
}

TEST_F(Faults, TheNextJobIsUntouched) {
  const Array x = trial.Input(Mixed(ref::kInt32, kLength));
  for (int round = 0; round < 3; ++round) {
    ExpectEachFails({x % trial.Input(AllBut(ref::kInt32, 5, 0))});
    trial.Check({x % trial.Input(AllBut(ref::kInt32, 5, 2))});
    trial.Run();
  }
}

TEST(UnsortedInput, GivesPlacesWithinTheArray) {
  for (const ref::Type& type : SomeTypes(ref::kTypes, 1)) {
    Trial trial({});
    const Array places =
        SearchSorted(trial.Input(Mixed(type, 5000)), trial.Input(Mixed(type, kLength)));
    ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> found, TheClient().Compute<int64_t>(places));
    ASSERT_EQ(found.size(), kLength);
    EXPECT_GE(std::ranges::min(found), 0);
    EXPECT_LE(std::ranges::max(found), 5000);
  }
}

TEST(UnsortedInput, MergesIntoNoMoreRowsThanItHas) {
  constexpr size_t kRight = 50'000;
  constexpr size_t kMost[] = {kLength + kRight, kLength + kRight, kLength, kLength,
                              kLength + kRight};
  for (const int mode : Variants<int>({1, 4, 0, 2, 3}, 2, 0)) {
    SCOPED_TRACE(mode);
    Trial trial({});
    const auto side = [&](size_t length) {
      return Keyed{trial.Input(Mixed(ref::kInt64, length)),
                   {trial.Input(Counts(ref::kInt64, length, 10))}};
    };
    const Keyed merged = MergeByKey(side(kLength), side(kRight), static_cast<MergeMode>(mode));
    ASSERT_OK_AND_ASSIGN(const auto results,
                         TheClient().Compute<int64_t, int64_t>(merged.keys, merged.values[0]));
    const auto& [keys, values] = results;
    EXPECT_EQ(keys.size(), values.size());
    EXPECT_LE(keys.size(), kMost[mode]);
    EXPECT_GE(keys.size(), mode == 0 ? kMost[mode] : mode == 1 ? kLength : 0);
    // Anything else would have come from outside the inputs.
    EXPECT_TRUE(
        std::ranges::all_of(values, [](int64_t value) { return value >= 0 && value < 10; }));
  }
}

}  // namespace
}  // namespace warpmill::conformance
