// Faults that users of other GPU libraries have reported. Each test has the reported input with its
// answer written out, and then that input's kind, at lengths that take other paths.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;
using ref::kInfinity;
using ref::kNan;
using testing::ElementsAre;

constexpr size_t kPaddedLengths[] = {33, 129, 1025, 9001, 70'001, 300'007};

ref::Array Indices(const std::vector<ref::Real>& values) {
  return ref::Array::Of(ref::kInt64, values);
}

ref::Array Repeated(const ref::Array& pattern, size_t length) {
  return Generate(pattern.type, length,
                  [&](Draw& d) { return pattern.bits[d.index % pattern.size()]; });
}

// These hold both the reference and the daemon to the written answer.
void ExpectArgSort(const ref::Array& keys, bool descending, const ref::Array& indices) {
  EXPECT_EQ(ref::ArgSort(keys, descending).bits, indices.bits);
  SortTrials(keys, descending).Indices({});
  for (const size_t length : kPaddedLengths) {
    const SortTrials sorts(Repeated(keys, length), descending);
    sorts.Indices({});
    sorts.Keys({});
  }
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

TEST_P(FloatTraps, SumsAndScansRepeatBitForBit) {
  const ref::Array data = Generate(type(), 1'000'000, [](Draw& d) { return d.Value(d.Normal()); });
  std::vector<std::vector<uint64_t>> sums;
  std::vector<std::vector<uint64_t>> scans;
  for (size_t run = 0; run < 5; ++run) {
    const Array input = Trial(Layout::ForTurn(run)).Input(data);
    ASSERT_OK_AND_ASSIGN(const auto results, TheClient().Compute(Sum(input), CumulativeSum(input)));
    sums.push_back(Load(std::get<0>(results)).bits);
    scans.push_back(Load(std::get<1>(results)).bits);
  }
  EXPECT_EQ(std::ranges::count(sums, sums[0]), 5);
  EXPECT_EQ(std::ranges::count(scans, scans[0]), 5);
}

constexpr ref::Type kIntegers[] = {ref::kInt8,  ref::kInt16,  ref::kInt32,  ref::kInt64,
                                   ref::kUint8, ref::kUint16, ref::kUint32, ref::kUint64};

class IntegerTraps : public TypedTraps {
 protected:
  static ref::Array Wide(const std::vector<ref::Real>& values) {
    return ref::Array::Of(type().kind == ref::Type::kSigned ? ref::kInt64 : ref::kUint64, values);
  }
};
WARPMILL_FOR_TYPES(IntegerTraps, kIntegers);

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

TEST(Traps, NothingAfterSomethingGivesNoStaleCount) {
  Trial trial({.spare = 5000});
  for (const size_t length : {5000, 0, 5000, 0}) {
    trial.Select({Mixed(ref::kInt32, length)}, Mask(length, 0.5));
    trial.Run();
  }
}

TEST(Traps, AScanMayBeWrittenOneElementAhead) {
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> buffer, TheClient().Allocate<int64_t>(4));
  std::ranges::copy(std::vector{1, 2, 3, 4}, buffer.begin());
  const std::span all(buffer);
  ASSERT_OK(TheClient().Compute(Into(CumulativeSum(Array(all.first(3))), all.last(3))));
  EXPECT_THAT(buffer, ElementsAre(1, 1, 3, 6));
}

// The daemon reduces what is too large to bring back.
TEST(Traps, EveryPrimitiveWorksPast32Bits) {
  if (!OnGpu()) GTEST_SKIP() << "needs a GPU with 48 GiB";
  constexpr uint64_t kLength = (uint64_t{1} << 32) + 3;
  ASSERT_OK_AND_ASSIGN(const Buffer<uint8_t> bytes, TheClient().Allocate<uint8_t>(kLength));
  std::ranges::fill(bytes, 1);
  const Array x(bytes);
  Trial trial({.output = Home::kInline});
  const auto expect = [&](const std::string& what, const Array& array, const ref::Type& type,
                          uint64_t bits) { trial.Expect(what, array, ref::Array{type, {bits}}); };

  const Array counts = CumulativeSum(x);
  const Found last = ArgMax(counts);
  expect("the last of the cumulative sum", last.element, ref::kUint64, 4'294'967'299);
  expect("its index", last.index, ref::kInt64, kLength - 1);
  expect("the sum of the cumulative sum", Sum(counts), ref::kUint64, kLength * ((kLength + 1) / 2));
  trial.Run();

  bytes[3] = 9;
  bytes[kLength - 2] = 7;
  bytes[kLength - 1] = 0;
  trial.Expect("the few selected", Select(x, x != 1), ref::Array{ref::kUint8, {9, 7, 0}});
  trial.Run();
  const Found seven = ArgMax(Select(x, x != 9));
  expect("the place of a 7 among the many selected", seven.index, ref::kInt64, kLength - 3);
  trial.Run();

  const Array sorted = Sort(x);
  trial.Expect("the ends of the sort", Select(sorted, sorted != 1),
               ref::Array{ref::kUint8, {0, 7, 9}});
  expect("the place of its highest", ArgMax(sorted).index, ref::kInt64, kLength - 1);
  trial.Run();
}

}  // namespace
}  // namespace warpmill::conformance
