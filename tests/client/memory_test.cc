// Where elements go, and when memory is got and given up.
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "tests/client/fixture.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kLarge = 3 << 20;  // Elements of 8 bytes, for which no small region has room.
constexpr int64_t kLargeBytes = kLarge * 8;

using Memory = WithDaemon;

// The numbers below its size, downwards.
template <class Range>
Range Countdown(Range range) {
  std::iota(std::make_reverse_iterator(range.end()), std::make_reverse_iterator(range.begin()), 0);
  return range;
}

bool CountsUp(std::span<const int64_t> numbers, size_t size) {
  return std::ranges::equal(numbers, std::views::iota(int64_t{0}, static_cast<int64_t>(size)));
}

int64_t PageFaults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

TEST_F(Memory, AWarmJobTouchesNoFreshPage) {
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> named, client_->Allocate<int64_t>(kLarge));
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> input, client_->Allocate<int64_t>(kLarge));
  const std::vector<int64_t> ordinary = Countdown(std::vector<int64_t>(kLarge));
  const Array shared(Countdown(input));
  for (const Output& output :
       {Output(Sort(shared)), Into(Sort(shared), named), Output(Sort(Array(ordinary)))}) {
    ASSERT_OK(client_->Compute(output));
    const int64_t region_bytes = State().region_bytes;
    const int64_t faults = PageFaults();
    ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> result, client_->Compute<int64_t>(output));
    EXPECT_TRUE(CountsUp(result, kLarge));
    // Of the result's 6,144 pages. AddressSanitizer adds one for every eight that are read.
    EXPECT_LT(PageFaults() - faults, 1000);
    EXPECT_EQ(State().region_bytes, region_bytes);
  }
}

TEST_F(Memory, PartOfASharedBufferIsNotCopied) {
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> buffer, client_->Allocate<int64_t>(kLarge));
  std::ranges::fill(buffer, 1);
  ASSERT_OK_AND_ASSIGN(const auto sum,
                       client_->Compute<int64_t>(Sum(Array(std::span(buffer).subspan(5)))));
  EXPECT_EQ(sum.item(), kLarge - 5);
  EXPECT_LT(State().region_bytes, kLargeBytes * 3 / 2);
}

TEST_F(Memory, KeptResultsAreNeverOverwrittenAndHoldOnlyWhatTheyUse) {
  const std::vector<int64_t> numbers = Countdown(std::vector<int64_t>(kLarge));
  ASSERT_OK_AND_ASSIGN(const Resident x, client_->Upload(numbers));
  std::vector<Buffer<int64_t>> kept;
  for (int round = 0; round < 8; ++round) {
    ASSERT_OK(client_->Compute(Sort(x)));
    ASSERT_OK_AND_ASSIGN(const auto few,
                         client_->Compute<int64_t>(Sort(Select(x, x < 20'000 + round))));
    kept.push_back(few);
  }
  EXPECT_LT(State().region_bytes, kLargeBytes * 3 / 2);
  client_.reset();
  daemon_.reset();
  for (size_t round = 0; round < kept.size(); ++round) {
    EXPECT_TRUE(CountsUp(kept[round], 20'000 + round));
  }
}

TEST_F(Memory, ResultsThatOutgrowTheLoanAreFetched) {
  const Array x(Countdown(std::vector<int64_t>(kLarge)));
  const Sorted sorted = SortByKey(x, {x});
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK_AND_ASSIGN(const auto results,
                         client_->Compute<int64_t, int64_t, int64_t>(
                             sorted.keys, Max(x), Output(sorted.values[0], Place::kInline)));
    EXPECT_TRUE(CountsUp(std::get<0>(results), kLarge));
    EXPECT_EQ(std::get<1>(results).item(), kLarge - 1);
    EXPECT_TRUE(CountsUp(std::get<2>(results), kLarge));
  }
  EXPECT_TRUE(Eventually([&] { return State().devices[0].used_bytes == 0; }));
}

TEST_F(Memory, AResultLargerThanTheInputsIsFetchedOnlyTheFirstTime) {
  const Array pair(std::vector<int64_t>{0, kLarge - 1});
  for (const Array& array :
       {Arange(kLarge), Fill(7, kLarge), Random(Type::kInt64, kLarge), Repeat(pair, kLarge / 2),
        Bincount(pair), Histogram(pair, kLarge).counts}) {
    ASSERT_OK_AND_ASSIGN(const Client fresh, Connect());
    for (const int round_trips : {2, 1}) {
      Report report;
      ASSERT_OK_AND_ASSIGN(const auto result, fresh.With({.report = &report}).Compute(array));
      EXPECT_EQ(result.size(), kLarge);
      EXPECT_EQ(report.round_trips, round_trips);
    }
  }
}

TEST_F(Memory, ASmallMadeUpResultDoesNotHoldALargeRegion) {
  std::vector<AnyBuffer> kept;
  for (int round = 0; round < 8; ++round) {
    ASSERT_OK(client_->Compute(Arange(kLarge)));
    ASSERT_OK_AND_ASSIGN(const AnyBuffer few, client_->Compute(Arange(20'000)));
    kept.push_back(few);
  }
  EXPECT_LT(State().region_bytes, kLargeBytes * 3 / 2);
}

TEST_F(Memory, ADestinationMayBeOrdinaryAndMustSuitTheResult) {
  const Array x(std::vector{3, 1, 2});
  std::vector<int> roomy(4, -1);
  EXPECT_THAT(client_->Compute<int>(Into(Sort(x), roomy)), IsOkAndHolds(ElementsAre(1, 2, 3)));
  EXPECT_THAT(roomy, ElementsAre(1, 2, 3, -1));
  EXPECT_THAT(client_->Compute(Into(ArgSort(x), roomy)),
              StatusIs(kInvalidArgument, HasSubstr("INT64")));

  ASSERT_OK_AND_ASSIGN(const Buffer<int> shared, client_->Allocate<int>(2));
  for (const Output& output : {Into(Sort(x), shared), Into(Sort(x), std::span(roomy).first(2))}) {
    EXPECT_THAT(client_->Compute(output), StatusIs(kOutOfRange, HasSubstr("room for 2")));
  }
  EXPECT_TRUE(Eventually([&] { return State().devices[0].used_bytes == 0; }));
}

TEST_F(Memory, ManySmallInputsDoNotOverfillARequest) {
  const std::vector<int64_t> ones(1000, 1);
  Array total = 0;
  for (int i = 0; i < 700; ++i) total = total + Array(ones);
  EXPECT_THAT(client_->Compute<int64_t>(Sum(total)), IsOkAndHolds(ElementsAre(700'000)));
}

TEST_F(Memory, BuffersNeverOverlapAndIdleMemoryIsBounded) {
  constexpr int64_t kMaxIdle = 16 << 20;
  ASSERT_OK_AND_ASSIGN(const Client client, Connect(kMaxIdle));
  std::mt19937 random(1);
  std::vector<Buffer<uint8_t>> live;
  for (int step = 0; step < 3000; ++step) {
    ASSERT_OK_AND_ASSIGN(const auto buffer,
                         client.Allocate<uint8_t>(1 + random() % (1 << random() % 23)));
    for (const Buffer<uint8_t>& other : live) {
      ASSERT_TRUE(buffer.end() <= other.begin() || other.end() <= buffer.begin());
    }
    if (live.size() < 150) live.push_back(buffer);
    else live[random() % live.size()] = buffer;
  }
  EXPECT_GT(State().region_bytes, kMaxIdle);
  live.clear();
  EXPECT_TRUE(Eventually([&] { return State().region_bytes <= kMaxIdle; }));
  EXPECT_GT(State().region_bytes, 0);
}

TEST(SharedLimit, IdleRegionsMakeWayForALargerOne) {
  ASSERT_OK_AND_ASSIGN(
      const LocalDaemon daemon,
      LocalDaemon::Start({.flags = {"--devices=" + TestDevice(), "--shared_limit=33554432"}}));
  for (const size_t max_idle_bytes : {0, 1 << 30}) {
    ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({.address = daemon.address(),
                                                               .max_idle_bytes = max_idle_bytes}));
    for (const size_t mebibytes : {17, 20, 24, 30})
      EXPECT_OK(client.Allocate<uint8_t>(mebibytes << 20).status());
    EXPECT_THAT(client.Allocate<uint8_t>(32 << 20),
                StatusIs(kResourceExhausted, HasSubstr("limit of 33554432")));
  }
}

TEST_F(Memory, MoreThanTheMachineHasIsRefusedAtOnce) {
  EXPECT_THAT(client_->Allocate<double>(size_t{1} << 50), StatusIs(kResourceExhausted));
  EXPECT_THAT(client_->Allocate<double>(size_t{1} << 61), StatusIs(kResourceExhausted));
}

TEST_F(Memory, AResidentArrayLivesAsLongAsWhatDependsOnIt) {
  std::optional<Array> doubled;
  {
    ASSERT_OK_AND_ASSIGN(const Resident x, client_->Persist(Array(std::vector{1, 2})));
    doubled = x * 2;
    ASSERT_OK_AND_ASSIGN(const Client other, Connect());
    EXPECT_THAT(other.Compute(x), StatusIs(kNotFound));
    EXPECT_THAT(other.Download(x), StatusIs(kNotFound));
  }
  EXPECT_THAT(client_->Compute<int>(*doubled), IsOkAndHolds(ElementsAre(2, 4)));
  EXPECT_GT(State().devices[0].used_bytes, 0);
  doubled.reset();
  EXPECT_TRUE(Eventually([&] { return State().devices[0].used_bytes == 0; }));
}

}  // namespace
}  // namespace warpmill
