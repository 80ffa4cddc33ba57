// Jobs over TLS, directly and through a load balancer.
#include <openssl/crypto.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/status.h"
#include "tests/client/relay.h"
#include "tests/client/remote_fixture.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kStriped = (9 << 17) + 5;  // Elements of 8 bytes that make four uneven stripes.

std::vector<int64_t> Countdown(size_t size) {
  std::vector<int64_t> numbers(size);
  std::iota(numbers.rbegin(), numbers.rend(), 0);
  return numbers;
}

// Whether a sort of so many elements gets there and back.
absl::Status RoundTrip(const Client& client, size_t size = kStriped) {
  ASSIGN_OR_RETURN(const auto sorted, client.Compute<int64_t>(Sort(Array(Countdown(size)))));
  if (std::ranges::equal(sorted, Countdown(size) | std::views::reverse)) return absl::OkStatus();
  return absl::DataLossError("wrong answer");
}

// How many of its connections have carried a stripe or more.
int64_t Busy(const Relay& relay) {
  return std::ranges::count_if(relay.Traffic(), [](int64_t bytes) { return bytes > 1 << 20; });
}

// Its clean-up would race with gRPC's threads.
TEST(Exit, LeavesOpenSslAlone) {
  const auto exit_watching = [] {
    OPENSSL_atexit([] { std::_Exit(1); });
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_watching(), testing::ExitedWithCode(0), "");
}

class Remote : public WithSite {
 protected:
  static bool HoldsNothing(const Client& client) {
    return Eventually([&] { return client.Describe().value().tenants[0].used.device_bytes == 0; });
  }
};

TEST_F(Remote, JobsOfEverySizeGiveTheRightAnswer) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics")));
  constexpr size_t kChunk = 1 << 17;
  for (const size_t size : {size_t{0}, size_t{1}, kChunk, kChunk + 1, 4 * kChunk - 1, 4 * kChunk,
                            7 * kChunk, kStriped}) {
    Report report;
    EXPECT_OK(RoundTrip(client.With({.report = &report}), size)) << size;
    EXPECT_EQ(report.round_trips, size <= kChunk ? 1 : 2) << size;
  }
  EXPECT_TRUE(HoldsNothing(client));
  EXPECT_EQ(client.Describe().value().regions, 0);
}

TEST_F(Remote, HasEveryPlaceThatALocalClientHas) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics")));
  for (const size_t size : {size_t{3}, kStriped}) {
    const std::vector<int64_t> numbers = Countdown(size);
    ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> buffer, client.Allocate<int64_t>(size));
    std::ranges::copy(numbers, buffer.begin());
    ASSERT_OK_AND_ASSIGN(const Resident kept, client.Persist(Array(buffer)));
    ASSERT_OK_AND_ASSIGN(const auto results, client.Compute<int64_t, int64_t>(
                                                 Into(Sort(Array(buffer)), buffer), Max(kept)));
    EXPECT_EQ(std::get<0>(results).data(), buffer.data());
    EXPECT_TRUE(std::ranges::equal(buffer, numbers | std::views::reverse));
    EXPECT_TRUE(std::get<1>(results).scalar());
    EXPECT_EQ(std::get<1>(results).item(), size - 1);
    ASSERT_OK_AND_ASSIGN(const AnyBuffer back, client.Download(kept));
    EXPECT_TRUE(std::ranges::equal(*back.As<int64_t>(), numbers));

    EXPECT_THAT(client.Compute(Into(kept, std::span(buffer).first(2))).status(),
                StatusIs(kOutOfRange));
    EXPECT_THAT(client.Compute<float>(kept + 1).status(), StatusIs(kInvalidArgument));
  }
  EXPECT_THAT(client.Allocate<double>(size_t{1} << 50).status(), StatusIs(kResourceExhausted));
  EXPECT_TRUE(HoldsNothing(client));
}

TEST_F(Remote, AnInputTravelsOnceOverFourConnections) {
  const Relay relay({tcp_});
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics", relay.address())));
  const std::vector<int64_t> ones(kStriped, 1);
  EXPECT_THAT(client.Compute<int64_t>(Sum(Array(ones) + Array(ones))),
              IsOkAndHolds(ElementsAre(2 * kStriped)));
  const std::vector<int64_t> traffic = relay.Traffic();
  EXPECT_EQ(Busy(relay), 4);
  EXPECT_LT(std::reduce(traffic.begin(), traffic.end()), kStriped * 8 * 11 / 10);
  EXPECT_OK(RoundTrip(client));
  EXPECT_EQ(relay.Traffic().size(), 4);
}

TEST_F(Remote, AQuotaOfOneStreamIsEnough) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("frugal")));
  for (int round = 0; round < 3; ++round) EXPECT_OK(RoundTrip(client));
}

TEST_F(Remote, ThreadsShareTheConnections) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("biology")));
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] { EXPECT_OK(RoundTrip(client, kStriped + i)); });
  }
}

TEST_F(Remote, ACallThatIsCutShortLeavesNothingBehind) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("biology")));
  for (int micros = 0; micros < 100'000; micros = 2 * micros + 100) {
    const absl::Duration delay = absl::Microseconds(micros);
    EXPECT_THAT(RoundTrip(client.With({.timeout = delay})).code(),
                testing::AnyOf(kOk, kDeadlineExceeded));
    const std::stop_source source;
    const std::jthread stopper([&] {
      absl::SleepFor(delay);
      source.request_stop();
    });
    EXPECT_THAT(RoundTrip(client.With({.stop = source.get_token()})).code(),
                testing::AnyOf(kOk, kCancelled));
  }
  EXPECT_OK(RoundTrip(client));
  EXPECT_TRUE(HoldsNothing(client));
}

// Two daemons with one config.
class Balanced : public WithSite {
 protected:
  void SetUp() override {
    ASSERT_NO_FATAL_FAILURE(WithSite::SetUp());
    ASSERT_OK_AND_ASSIGN(other_daemon_, LocalDaemon::Start({.flags = site_.Flags("cpu")}));
    ASSERT_OK_AND_ASSIGN(other_, other_daemon_->TcpAddress());
  }

  std::optional<LocalDaemon> other_daemon_;
  std::string other_;
};

TEST_F(Balanced, RoundRobinLeadsEveryStripeToTheWorkspace) {
  const Relay relay({tcp_, other_});
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics", relay.address())));
  EXPECT_OK(RoundTrip(client));
  const std::vector<int64_t> traffic = relay.Traffic();
  EXPECT_EQ(Busy(relay), 4);
  for (size_t i = 1; i < traffic.size(); i += 2) EXPECT_LT(traffic[i], 1 << 16) << i;
}

TEST_F(Balanced, OneConnectionDoesIfNoOtherReachesTheDaemon) {
  Relay relay({tcp_});
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics", relay.address())));
  relay.SetBackends({other_});
  EXPECT_OK(RoundTrip(client));
  EXPECT_EQ(Busy(relay), 1);
}

TEST_F(Balanced, AStripeThatLandsElsewhereIsSentAgain) {
  Relay relay({tcp_});
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics", relay.address())));
  ASSERT_OK_AND_ASSIGN(const Resident kept, client.Upload(Countdown(kStriped)));
  relay.SetBackends({other_});
  for (const size_t lane : {1, 2, 3}) relay.Cut(lane);
  EXPECT_OK(RoundTrip(client));
  ASSERT_OK_AND_ASSIGN(const AnyBuffer back, client.Download(kept));
  EXPECT_TRUE(std::ranges::equal(*back.As<int64_t>(), Countdown(kStriped)));
}

TEST_F(Balanced, ABrokenConnectionLosesResidentArraysAndNothingElse) {
  Relay relay({tcp_});
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(As("physics", relay.address())));
  ASSERT_OK_AND_ASSIGN(const Resident kept, client.Upload(Countdown(kStriped)));
  const uint64_t instance = client.Describe().value().instance;
  relay.SetBackends({other_});
  relay.Cut(0);
  // The first call may start before the break is known.
  if (const absl::Status first = client.Download(kept).status(); !absl::IsUnavailable(first)) {
    EXPECT_THAT(first, StatusIs(kNotFound));
  }
  EXPECT_THAT(client.Compute(kept).status(), StatusIs(kNotFound, HasSubstr("disconnection")));
  EXPECT_OK(RoundTrip(client));
  EXPECT_NE(client.Describe().value().instance, instance);
}

}  // namespace
}  // namespace warpmill
