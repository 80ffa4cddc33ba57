// Faults that users of other GPU libraries have reported. Each test has the reported input with its
// answer written out, and then that input's kind, at lengths that take other paths.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/sweep.h"
#include "tests/conformance/trial.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;
using ref::Indices;
using ref::kInfinity;
using ref::kNan;
using testing::ElementsAre;

constexpr size_t kPaddedLengths[] = {33, 129, 1025, 9001, 70'001, 300'007};

ref::Array Repeated(const ref::Array& pattern, size_t length) {
  return Generate(pattern.type, length,
                  [&](Draw& d) { return pattern.bits[d.index % pattern.size()]; });
}

// These hold both the reference and the daemon to the written answer.
void ExpectArgSort(const ref::Array& keys, bool descending, const ref::Array& indices) {
  EXPECT_EQ(ref::ArgSort(keys, descending).bits, indices.bits);
  SortTrials(keys, descending).Indices({});
  const auto sort_padded = [&](size_t length) {
    const SortTrials sorts(Repeated(keys, length), descending);
    sorts.Indices({});
    sorts.Keys({});
  };
  std::ranges::for_each(kPaddedLengths, sort_padded);
  sort_padded(TooManyToMerge(keys.type.width));
}

void ExpectReduce(const ref::Array& data, const ref::Fold& fold, const ref::Array& answer,
                  const Layout& layout = {}) {
  EXPECT_EQ(ref::Reduce(data, fold)[0].Fault(answer), std::nullopt);
  Trial trial(layout);
  trial.Reduce(data, {fold});
  trial.Run();
  for (const size_t length : kPaddedLengths) {
    trial.Reduce(Repeated(data, length), {fold});
    trial.Run();
  }
}

void ExpectScan(const ref::Array& data, const ref::Fold& fold, const ref::Array& answer) {
  EXPECT_EQ(ref::Scan(data, fold).Fault(answer), std::nullopt);
  Trial trial({});
  trial.Scan(data, fold);
  trial.Run();
  for (const size_t length : kPaddedLengths) {
    trial.Scan(Repeated(data, length), fold);
    trial.Run();
  }
}

using Operation = absl::FunctionRef<std::vector<Array>(Trial&, const ref::Array&)>;

void ExpectAnswers(const ref::Array& data, Operation operation,
                   const std::vector<ref::Array>& answers) {
  Trial trial({});
  const std::vector<Array> results = operation(trial, data);
  const ref::Outcome outcome = trial.Predict(results);
  ASSERT_EQ(outcome.outputs.size(), answers.size());
  for (size_t i = 0; i < answers.size(); ++i) {
    EXPECT_EQ(outcome.outputs[i].Fault(answers[i]), std::nullopt);
    trial.Expect("the reported input", results[i], answers[i]);
  }
  trial.Run();
  for (const size_t length : {129, 9001, 70'001}) {
    trial.Check(operation(trial, Repeated(data, length)));
    trial.Run();
  }
}

std::vector<Array> Encoded(Trial& trial, const ref::Array& data) {
  const RunLengths runs = RunLengthEncode(trial.Input(data));
  return {runs.values, runs.lengths};
}

class TypedTraps : public TypeTest {
 protected:
  static ref::Array Of(const std::vector<ref::Real>& values) {
    return ref::Array::Of(type(), values);
  }
};

class FloatTraps : public TypedTraps {};
WARPMILL_FOR_TYPES(FloatTraps, ref::kFloatTypes);

TEST_P(FloatTraps, NansOfEitherSignSortLast) {
  ExpectArgSort(Of({2, -kNan, -kInfinity, kNan, 1}), false, Indices({2, 4, 0, 1, 3}));
}

TEST_P(FloatTraps, ADescendingSortKeepsTiesInOrder) {
  ExpectArgSort(Of({4, 9, 4, kNan, 9}), true, Indices({1, 4, 0, 2, 3}));
}

TEST_P(FloatTraps, ZerosOfEitherSignTie) {
  ExpectArgSort(Of({0.0, -0.0, 1, 0.0, -0.0}), false, Indices({0, 1, 3, 4, 2}));
  ExpectArgSort(Of({-0.0, 0.0, 1, -0.0, 0.0}), true, Indices({2, 0, 1, 3, 4}));
}

TEST_P(FloatTraps, ACumulativeSumOfOnesDoesNotStall) {
  std::vector<ref::Real> counts;
  for (int count = 1; count <= 3000; ++count) counts.push_back(count);
  ExpectScan(Of(std::vector<ref::Real>(3000, 1)), {kSum}, Of(counts));
}

TEST_P(FloatTraps, TheFirstExtremeIsFound) {
  ExpectReduce(Of({-kInfinity, -kInfinity}), {kArgMax}, Indices({0}));
  ExpectReduce(Of({1, 5, 5}), {kArgMax}, Indices({1}));
  ExpectReduce(Of({1, kNan, 9, kNan}), {kArgMax}, Indices({1}));
  ExpectReduce(Of({kInfinity, kInfinity}), {kArgMin}, Indices({0}));
  ExpectReduce(Of({1, kNan, -9, kNan}), {kArgMin}, Indices({1}));
}

TEST_P(FloatTraps, AnExtremeMayBeInfinite) {
  ExpectReduce(Of({kInfinity, kInfinity}), {kMin}, Of({kInfinity}));
  ExpectReduce(Of({-kInfinity, -kInfinity}), {kMax}, Of({-kInfinity}));
  ExpectScan(Of({kInfinity, kInfinity}), {kMin}, Of({kInfinity, kInfinity}));
}

TEST_P(FloatTraps, TheFirstKeyStandsForARunOrAGroup) {
  const ref::Array zeros = Of({-0.0, 0.0, 0.0, 1});
  const std::vector<ref::Array> answers = {Of({-0.0, 1}), Indices({3, 1})};
  ExpectAnswers(zeros, Encoded, answers);
  if (OnGpu() && type() != ref::kFloat32) return;
  const auto distinct = [](Trial& trial, const ref::Array& data) {
    const Distinct found = Unique(trial.Input(data));
    return std::vector{found.values, found.counts};
  };
  const auto grouped = [](Trial& trial, const ref::Array& data) {
    const Groups groups = GroupBy({trial.Input(data)}, {{Operator::kCount}});
    return std::vector{groups.keys[0], groups.aggregates[0]};
  };
  ExpectAnswers(zeros, distinct, answers);
  ExpectAnswers(zeros, grouped, answers);
  const ref::Array nans = Of({kNan, -kNan, 0.0, -0.0});
  ExpectAnswers(nans, Encoded, {Of({kNan, -kNan, 0.0}), Indices({1, 1, 2})});
  ExpectAnswers(nans, distinct, {Of({0.0, kNan, -kNan}), Indices({2, 1, 1})});
  ExpectAnswers(nans, grouped, {Of({0.0, kNan}), Indices({2, 2})});
}

// Five times, from different places and alignments.
void ExpectTheSameBits(const ref::Array& data,
                       absl::FunctionRef<std::vector<Output>(const Array&)> operation) {
  std::vector<std::vector<uint64_t>> first;
  for (size_t run = 0; run < 5; ++run) {
    ASSERT_OK_AND_ASSIGN(const std::vector<Result> results,
                         TheClient().Run(operation(Trial(Layout::ForTurn(run)).Input(data))));
    for (size_t i = 0; i < results.size(); ++i) {
      const std::vector<uint64_t> bits = Load(std::get<AnyBuffer>(results[i])).bits;
      if (run == 0) first.push_back(bits);
      EXPECT_TRUE(bits == first[i]) << "result " << i << " of run " << run;
    }
  }
}

ref::Array Normal(const ref::Type& type, size_t length) {
  return Generate(type, length, [](Draw& d) { return d.Value(d.Normal()); });
}

TEST_P(FloatTraps, SumsAndScansRepeatBitForBit) {
  ExpectTheSameBits(Normal(type(), 1'000'000),
                    [](const Array& x) { return std::vector<Output>{Sum(x), CumulativeSum(x)}; });
}

// No narrower type would show the order of the additions.
TEST(Traps, SumsOfSegmentsGroupsAndBinsRepeatBitForBit) {
  constexpr size_t kLength = 1'000'000;
  Trial trial({.input = Home::kResident});
  const Segments segments = Segments::ByOffsets(trial.Input(Offsets(kLength, Cut::kSkewed)));
  const Array keys = trial.Input(Counts(ref::kInt32, kLength, 20));
  ExpectTheSameBits(Normal(ref::kFloat64, kLength), [&](const Array& x) {
    return std::vector<Output>{
        Sum(x, {.segments = segments}), CumulativeSum(x, {.segments = segments}),
        GroupBy({keys}, {{Operator::kSum, x}}).aggregates[0], Bincount(keys, {.weights = x})};
  });
}

class IntegerTraps : public TypedTraps {
 protected:
  static ref::Array Wide(const std::vector<ref::Real>& values) {
    return ref::Array::Of(type().kind == ref::Type::kSigned ? ref::kInt64 : ref::kUint64, values);
  }
};
WARPMILL_FOR_TYPES(IntegerTraps, ref::kIntegerTypes);

TEST_P(IntegerTraps, ADescendingSortKeepsTiesInOrder) {
  ExpectArgSort(Of({4, 9, 4, 0, 9}), true, Indices({1, 4, 0, 2, 3}));
}

TEST_P(IntegerTraps, SumsWiden) {
  const ref::Real large = type() == ref::kInt8    ? 100
                          : type() == ref::kUint8 ? 200
                                                  : std::min(ref::Highest(type()), 0x1p60L);
  const ref::Array three = Of({large, large, large});
  ExpectReduce(three, {kSum}, Wide({3 * large}));
  ExpectScan(three, {kSum}, Wide({large, 2 * large, 3 * large}));
}

TEST_P(IntegerTraps, AnInitialZeroDoesNotNarrowTheSum) {
  const ref::Real large = std::min(ref::Highest(type()), 0x1p40L);
  ExpectScan(Of({large, 5, 1}), {.op = kSum, .initial = 0, .exclusive = true},
             Wide({0, large, large + 5}));
}

TEST_P(IntegerTraps, TheFirstExtremeIsFound) {
  ExpectReduce(Of({ref::Lowest(type()), ref::Lowest(type())}), {kArgMax}, Indices({0}));
  ExpectReduce(Of({1, 5, 5}), {kArgMax}, Indices({1}));
}

TEST_P(IntegerTraps, ASumMayStartOneElementIn) {
  ExpectReduce(Of({1, 2, 3, 4, 5, 6, 7, 8, 9}), {kSum}, Wide({45}), {.input_offset = 1});
}

TEST(Traps, AnyNonZeroByteIsTrue) {
  const ref::Array bytes = {ref::kBool, {2, 0, 255, 1}};
  ExpectReduce(bytes, {kSum}, Indices({3}));
  ExpectReduce(bytes, {kArgMax}, Indices({0}));
  ExpectScan(bytes, {kSum}, Indices({1, 1, 2, 3}));
  ExpectScan(bytes, {kMax}, {ref::kBool, {1, 1, 1, 1}});
  ExpectArgSort(bytes, false, Indices({1, 0, 2, 3}));
  ExpectReduce({ref::kBool, {2, 1, 4}}, {kAll}, {ref::kBool, {1}});
}

TEST(Traps, NoOperationTakesTheBytesOfABoolForNumbers) {
  const auto operations = [](Trial& trial, const ref::Array& data) {
    const Array x = trial.Input(data);
    return std::vector{
        x == true,   Cast(x, Type::kInt8),        ~x, AdjacentDifference(x), UniqueConsecutive(x),
        Bincount(x), Reduce(x, Operator::kBitXor)};
  };
  const auto truths = [](std::vector<uint64_t> bits) {
    return ref::Array{ref::kBool, std::move(bits)};
  };
  ExpectAnswers(truths({2, 0, 255, 1}), operations,
                {truths({1, 0, 1, 1}),
                 {ref::kInt8, {1, 0, 1, 1}},
                 truths({0, 1, 0, 0}),
                 truths({1, 1, 1, 0}),
                 truths({1, 0, 1}),
                 Indices({1, 3}),
                 truths({1})});
}

TEST(Traps, NothingAfterSomethingGivesNoStaleCount) {
  Trial trial({.spare = 5000});
  for (const size_t length : {5000, 0, 5000, 0}) {
    const ref::Array data = Mixed(ref::kInt32, length);
    const Array mask = trial.Input(Mask(length, 0.5));
    trial.Select({data}, Mask(length, 0.5));
    trial.Check(Encoded(trial, data));
    trial.Check({Nonzero(mask), Partition(trial.Input(data), mask).rejected,
                 Unique(trial.Input(data)).values});
    trial.Run();
  }
  ExpectAnswers({ref::kInt32, {7}}, Encoded, {{ref::kInt32, {7}}, Indices({1})});
  trial.Expect("no runs", RunLengthEncode(trial.Input({ref::kInt32})).lengths, Indices({}));
  trial.Run();
}

TEST(Traps, AnEmptySegmentGivesTheIdentity) {
  // The same three segments, for every three elements.
  const auto reduce = [](Trial& trial, const ref::Array& data) {
    ref::Rows offsets = {0};
    for (const int64_t end : ref::Range(1, std::ssize(data.bits) + 1)) {
      if (end % 3 == 2) offsets.push_back(end);
      if (end % 3 != 1 || end == std::ssize(data.bits)) offsets.push_back(end);
    }
    const ReduceOptions options = {.segments = Segments::ByOffsets(trial.Input(Indices(offsets)))};
    const Array x = trial.Input(data);
    const Found lowest = ArgMin(x, options);
    return std::vector{Sum(x, options), lowest.element, lowest.index};
  };
  for (const ref::Type& type : SomeTypes(kNumberTypes, 1)) {
    ExpectAnswers(ref::Array::Of(type, {3, 4, 5}), reduce,
                  {ref::Array::Of(ref::FoldedType(type, {kSum}), {7, 0, 5}),
                   ref::Array::Of(type, {3, ref::Highest(type), 5}), Indices({0, -1, 0})});
  }
}

TEST(Traps, AHistogramHoldsItsTopEdge) {
  const auto even = [](Trial& trial, const ref::Array& data) {
    return std::vector{Histogram(trial.Input(data), 3, {.low = 0, .high = 10}).counts};
  };
  const auto given = [](Trial& trial, const ref::Array& data) {
    return std::vector{
        HistogramByEdges(trial.Input(data), trial.Input(Indices({0, 4, 7, 10}))).counts};
  };
  for (const ref::Type& type : SomeTypes(kNumberTypes, 2)) {
    const ref::Array data = ref::Cast(Indices(ref::Range(0, 11)), type);
    ExpectAnswers(data, even, {Indices({4, 3, 4})});
    ExpectAnswers(data, given, {Indices({4, 3, 4})});
  }
}

TEST(Traps, AScanMayBeWrittenOneElementAhead) {
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> buffer, TheClient().Allocate<int64_t>(4));
  std::ranges::copy(std::vector{1, 2, 3, 4}, buffer.begin());
  const std::span all(buffer);
  ASSERT_OK(TheClient().Compute(Into(CumulativeSum(Array(all.first(3))), all.last(3))));
  EXPECT_THAT(buffer, ElementsAre(1, 1, 3, 6));
}

}  // namespace
}  // namespace warpmill::conformance
