// Arrays too long to bring back. The device makes them, stores them, and checks what must hold of
// the results. The checks reduce, so a reduction is first held to a closed form.
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/trial.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

// Runs one job, whose results are all true.
void ExpectTrue(const std::vector<Array>& claims,
                Trial::Location where = Trial::Location::current()) {
  Trial trial({.output = Home::kInline});
  for (size_t i = 0; i < claims.size(); ++i) {
    trial.Expect(absl::StrCat("claim ", i, " at line ", where.line()), claims[i],
                 ref::Array{ref::kBool, {1}});
  }
  EXPECT_LT(trial.Run().peak_bytes, 64'000'000'000);
}

Array Earlier(const Array& array) { return Slice(array, {.stop = -1}); }
Array Later(const Array& array) { return Slice(array, {.start = 1}); }

// The same for any order of the same elements, and almost surely not for others.
Array Fingerprint(const Array& array) {
  const Array spread = (Cast(array, Type::kUint64) + 1) * uint64_t{0x9e3779b97f4a7c15};
  return Sum((spread ^ spread >> 29) * spread);
}

void CheckReduce(int64_t length) {
  constexpr int64_t kPeriod = 251;
  const int64_t spike = length - 5;
  const Array i = Arange(length);
  ASSERT_OK_AND_ASSIGN(
      const Array x, TheClient().Persist(Cast(Where(i == spike, 255, i % kPeriod), Type::kUint8)));
  const auto triangle = [](int64_t n) { return n * (n - 1) / 2; };
  const int64_t total =
      length / kPeriod * triangle(kPeriod) + triangle(length % kPeriod) - spike % kPeriod + 255;
  ExpectTrue(
      {Sum(x) == total, ArgMax(x).index == spike, Sum(x < 255) == length - 1, !All(x < 255)});
}

void CheckScanOfOnes(int64_t length) {
  ASSERT_OK_AND_ASSIGN(const Array ones,
                       TheClient().Persist(Fill(Array::Constant<uint8_t>(1), length)));
  ExpectTrue({Gather(CumulativeSum(ones), -1) == length});
}

void CheckScan(const Array& bytes) {
  const Array sums = CumulativeSum(bytes);
  ExpectTrue({All(AdjacentDifference(sums) == bytes), Gather(sums, -1) == Sum(bytes)});
}

void CheckSelect(const Array& bytes, int64_t at_least) {
  const Array kept = Select(bytes, bytes != 0);
  const Array places = Nonzero(bytes != 0);
  ExpectTrue({Length(kept) == Sum(bytes != 0), Length(kept) > at_least,
              All(Earlier(places) < Later(places)),
              All((kept == Gather(bytes, places)) && (kept != 0))});
}

void CheckRuns(const Array& bytes, int64_t at_least) {
  const Runs runs = FindRuns({bytes});
  const Array& values = runs.keys[0];
  ExpectTrue({Length(values) == Sum(Earlier(bytes) != Later(bytes)) + 1, Length(values) > at_least,
              All(Earlier(values) != Later(values)), All(values == Gather(bytes, runs.offsets))});
  ExpectTrue({All(runs.lengths > 0), Sum(runs.lengths) == Length(bytes)});
  // Offsets and lengths together take 16 bytes an element.
  const Runs first = FindRuns({Slice(bytes, {.stop = int64_t{1} << 31})});
  ExpectTrue({All(Earlier(first.offsets + first.lengths) == Later(first.offsets))});
}

// A warp packs one tile while the last waits beside it, for as long as both fit.
void CheckPacking(const Array& mask) {
  const Array i = Arange(Length(mask));
  const Array ranks = Cast(CumulativeSum(mask), Type::kInt32);
  const Array kept = Select(ranks, mask);
  const Partitioned parts = Partition(Cast(i, Type::kInt32), mask);
  ExpectTrue({Length(kept) == Sum(mask), All(kept == Arange(Length(kept)) + 1),
              All(parts.selected == Nonzero(mask)), All(parts.rejected == Nonzero(!mask))});

  CheckRuns(Cast(ranks, Type::kUint8), 0);
  const Runs runs = FindRuns({ranks}, {.aggregates = {{Operator::kSum, i}}});
  ExpectTrue({All(2 * runs.aggregates[0] == (2 * runs.offsets + runs.lengths - 1) * runs.lengths)});
}

TEST(Packing, AtEveryDensity) {
  const int64_t length = OnGpu() ? 60'000'007 : 300'007;
  const Array draws = Random(Type::kFloat32, length);
  const Array wave = Cast(Arange(length) % (length / 7), Type::kFloat32) / (length / 7);
  for (const Array& density :
       {Array(0.0001), Array(0.06), Array(0.5), Array(0.8), Array(1.0), wave}) {
    ASSERT_OK_AND_ASSIGN(const Array mask, TheClient().Persist(draws < density));
    CheckPacking(mask);
  }
}

void CheckSort(const Array& keys) {
  const Array sorted = Sort(keys);
  ExpectTrue({Length(sorted) == Length(keys), All(Earlier(sorted) <= Later(sorted)),
              Fingerprint(sorted) == Fingerprint(keys)});
}

// Each row comes after the one before it, by its key or else by its origin.
Array IsStable(const Array& keys, const Array& origins) {
  return All((Earlier(keys) < Later(keys)) ||
             ((Earlier(keys) == Later(keys)) && (Earlier(origins) <= Later(origins))));
}

void CheckSortOfPairs(const Array& bytes) {
  const Array origins = Cast(Arange(Length(bytes)) >> 1, Type::kUint32);
  const Sorted sorted = SortByKey(bytes, {origins});
  const auto rows = [](const Array& key, const Array& value) {
    return Cast(value, Type::kInt64) << 8 | key;
  };
  ExpectTrue(
      {IsStable(sorted.keys, sorted.values[0]),
       Fingerprint(rows(sorted.keys, sorted.values[0])) == Fingerprint(rows(bytes, origins))});
}

void CheckArgSort(const Array& bytes) {
  const Array order = ArgSort(bytes);
  ExpectTrue({IsStable(Gather(bytes, order), order),
              Fingerprint(order) == Fingerprint(Arange(Length(bytes)))});
}

// A select and the runs keep more than `round` rows too.
void CheckEveryPrimitivePast(int64_t round) {
  // An argsort takes 19 bytes an element up to 2^32 of them, and 27 beyond.
  constexpr int64_t kLongestArgSort = int64_t{3} << 30;
  const int64_t length = round + round / 64 + 3;
  CheckReduce(length);
  CheckScanOfOnes(round + 3);
  {
    ASSERT_OK_AND_ASSIGN(const Array bytes, TheClient().Persist(Random(Type::kUint8, length)));
    CheckScan(bytes);
    CheckSelect(bytes, round);
    CheckRuns(bytes, round);
    CheckSort(bytes);
    CheckSortOfPairs(bytes);
    CheckArgSort(Slice(bytes, {.stop = kLongestArgSort}));
  }
  ASSERT_OK_AND_ASSIGN(const Array words, TheClient().Persist(Random(Type::kUint32, length)));
  CheckSort(words);
}

TEST(Large, StepThatWouldSeemStuckIsRefused) {
  if (!OnGpu()) GTEST_SKIP() << "a step on the CPU can be interrupted";
  Array x = Cast(Arange(int64_t{1} << 36), Type::kFloat64);
  for (int i = 0; i < 4; ++i) x = (x * 1e280) % 3.0;
  EXPECT_THAT(TheClient().Compute(Sum(x)).status(),
              StatusIs(absl::StatusCode::kResourceExhausted, testing::HasSubstr("too long")));
}

TEST(Large, EveryPrimitiveWorksPast20Bits) { CheckEveryPrimitivePast(1 << 20); }

// One test, so that its jobs never compete for memory.
TEST(Large, EveryPrimitiveWorksPast32Bits) {
  if (!OnGpu()) GTEST_SKIP() << "needs a GPU with 70 GB";
  CheckEveryPrimitivePast(int64_t{1} << 32);
}

}  // namespace
}  // namespace warpmill::conformance
