#include "server/engine/lane.h"

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/eventually.h"
#include "tests/support/status.h"

namespace warpmill::engine {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;

// Time passes only when a test says so.
std::atomic<Clock::time_point> now;
Clock::time_point Now() { return now; }
void Pass(Clock::duration time) { now = Now() + time; }

class LaneTest : public testing::Test {
 protected:
  absl::StatusOr<Lane::Turn> TakeNow(Lane& lane, const Lane::Claim& claim) {
    return lane.Take(claim, Interrupt({.deadline = Clock::now()}, {}));
  }

  // Returns once the claim is in line. When its turn comes, it adds `name` to the order, and holds
  // the turn for `time`.
  void Queue(char name, Lane::Claim claim, milliseconds time = milliseconds(1)) {
    const auto in_line = std::make_shared<std::atomic<bool>>(false);
    const auto gone = [in_line] {
      *in_line = true;
      return false;
    };
    threads_.emplace_back([=, this](const std::stop_token& stop) {
      const auto turn = lane_.Take(claim, Interrupt({.gone = gone}, stop));
      if (!turn.ok()) return;
      order_ += name;
      Pass(time);
    });
    EXPECT_TRUE(Eventually([&] { return in_line->load(); }));
  }

  std::string Serve() {
    gate_.reset();
    for (std::jthread& thread : threads_) thread.join();
    return order_;
  }

  const int a_ = 0, b_ = 0;  // Parties, by their addresses.
  Lane lane_{1, Now};
  std::optional<Lane::Turn> gate_ = TakeNow(lane_, {&lane_}).value();
  std::string order_;
  std::vector<std::jthread> threads_;
};

TEST_F(LaneTest, MoreWaitersBuyNoMoreTurns) {
  for (int i = 0; i < 6; ++i) Queue('a', {&a_});
  for (int i = 0; i < 2; ++i) Queue('b', {&b_});
  EXPECT_EQ(Serve(), "ababaaaa");
}

TEST_F(LaneTest, SharesTimeByWeight) {
  for (int i = 0; i < 3; ++i) Queue('a', {&a_}, milliseconds(10));
  for (int i = 0; i < 7; ++i) Queue('b', {.party = &b_, .weight = 1.7}, milliseconds(6));
  EXPECT_EQ(Serve(), "abbbabbbab");
}

TEST_F(LaneTest, ShortWorkPassesLongUntilItsSlackIsUsedUp) {
  Queue('L', {.party = &a_, .slack = milliseconds(10)});
  Pass(milliseconds(5));
  Queue('1', {&a_});
  Pass(milliseconds(6));
  Queue('2', {&a_});
  EXPECT_EQ(Serve(), "1L2");
}

TEST_F(LaneTest, LatecomerIsOwedLittle) {
  gate_.reset();
  for (int i = 0; i < 2; ++i) {
    const Lane::Turn turn = TakeNow(lane_, {&a_}).value();
    if (i == 0) Pass(std::chrono::hours(1));
  }
  gate_.emplace(TakeNow(lane_, {&a_}).value());
  for (int i = 0; i < 3; ++i)
    Queue('b', {&b_}, Lane::kCredit / milliseconds(1) * milliseconds(3) / 4);
  Queue('a', {&a_});
  EXPECT_EQ(Serve(), "bbab");
}

TEST_F(LaneTest, RenewedTurnStaysWithThePartyThatIsBehind) {
  Pass(milliseconds(5));
  Queue('x', {&lane_});
  Queue('a', {&a_}, milliseconds(5));
  std::optional<Lane::Turn> turn =
      lane_.Take({&b_}, Interrupt({}, {}), std::exchange(gate_, std::nullopt)).value();
  Pass(milliseconds(1));
  gate_.emplace(lane_.Take({&b_}, Interrupt({}, {}), std::exchange(turn, std::nullopt)).value());
  EXPECT_EQ(order_, "a");
  EXPECT_EQ(Serve(), "ax");
}

TEST_F(LaneTest, PartyHoldsNoMoreThanItsMost) {
  Lane wide(3, Now);
  const Lane::Turn first = TakeNow(wide, {.party = &a_, .most = 1}).value();
  EXPECT_THAT(TakeNow(wide, {.party = &a_, .most = 1}).status(),
              StatusIs(StatusCode::kDeadlineExceeded));
  const Lane::Turn other = TakeNow(wide, {&b_}).value();
  EXPECT_NE(other.slot(), first.slot());
  EXPECT_EQ(wide.TurnsOf(&a_), 1);
}

TEST_F(LaneTest, CancelledClaimLeavesTheLine) {
  Queue('a', {&a_});
  Queue('b', {&b_});
  threads_.erase(threads_.begin());
  EXPECT_EQ(Serve(), "b");
  EXPECT_EQ(lane_.OldestTurn(), std::nullopt);
}

}  // namespace
}  // namespace warpmill::engine
