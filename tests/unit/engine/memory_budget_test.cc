#include "server/engine/memory_budget.h"

#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include "tests/support/eventually.h"
#include "tests/support/status.h"

namespace warpmill::engine {
namespace {

using absl::StatusCode;
using Share = MemoryBudget::Share;

class MemoryBudgetTest : public testing::Test {
 protected:
  static constexpr size_t kCapacity = 1024;

  // Fails rather than waits.
  static absl::StatusOr<Share> ReserveNow(MemoryBudget& budget, size_t bytes) {
    return budget.Reserve(bytes, Interrupt({.deadline = Clock::now()}, {}), "test");
  }
  absl::StatusOr<Share> ReserveNow(size_t bytes) { return ReserveNow(budget_, bytes); }

  // Returns once the request is in line, which is when its caller is first asked after.
  std::future<absl::StatusOr<Share>> Queue(size_t bytes, const std::stop_token& stop = {}) {
    const auto in_line = std::make_shared<std::atomic<bool>>(false);
    const auto gone = [in_line] {
      *in_line = true;
      return false;
    };
    auto share = std::async(std::launch::async, [=, this] {
      return budget_.Reserve(bytes, Interrupt({.gone = gone}, stop), "test");
    });
    EXPECT_TRUE(Eventually([&] { return in_line->load(); }));
    return share;
  }

  MemoryBudget budget_{kCapacity, nullptr};
};

TEST_F(MemoryBudgetTest, ServesInOrder) {
  std::optional<Share> held = ReserveNow(600).value();
  auto large = Queue(1000);
  EXPECT_THAT(ReserveNow(100).status(), StatusIs(StatusCode::kDeadlineExceeded));
  auto small = Queue(100);
  held.reset();
  EXPECT_OK(large.get());
  EXPECT_OK(small.get());
}

TEST_F(MemoryBudgetTest, WaiterThatLeavesLetsTheNextIn) {
  const Share held = ReserveNow(600).value();
  std::stop_source stop;
  auto large = Queue(1000, stop.get_token());
  auto small = Queue(100);
  stop.request_stop();
  EXPECT_THAT(large.get().status(), StatusIs(StatusCode::kCancelled));
  EXPECT_OK(small.get());
}

TEST_F(MemoryBudgetTest, HopelessRequestDoesNotJoinTheLine) {
  std::optional<Share> held = ReserveNow(600).value();
  auto waiting = Queue(1000);
  EXPECT_THAT(ReserveNow(kCapacity + 1).status(), StatusIs(StatusCode::kResourceExhausted));
  held.reset();
  EXPECT_OK(waiting.get());
}

TEST_F(MemoryBudgetTest, WaitingEndsWhenTheMemoryTurnsResident) {
  std::optional<Share> held = ReserveNow(600).value();
  auto waiting = Queue(1000);
  const Share resident = held->Keep(100);
  held.reset();
  EXPECT_THAT(waiting.get().status(), StatusIs(StatusCode::kResourceExhausted));
  EXPECT_OK(ReserveNow(kCapacity - 100));
}

TEST_F(MemoryBudgetTest, ShareGrowsOnlyIntoWhatIsFree) {
  Share first = ReserveNow(500).value();
  const Share second = ReserveNow(500).value();
  EXPECT_FALSE(first.TryGrow(525));
  EXPECT_TRUE(first.TryGrow(524));
  EXPECT_THAT(ReserveNow(1).status(), StatusIs(StatusCode::kDeadlineExceeded));
}

TEST_F(MemoryBudgetTest, TinyRequestPassesAnyWaiterThatItCannotStarve) {
  constexpr size_t kLarge = 1 << 20;
  budget_.set_capacity(kLarge);
  std::optional<Share> held = ReserveNow(kLarge / 2).value();
  auto most = Queue(kLarge * 3 / 4);
  EXPECT_OK(ReserveNow(64));
  auto all = Queue(kLarge);
  EXPECT_THAT(ReserveNow(64).status(), StatusIs(StatusCode::kDeadlineExceeded));
  held.reset();
  EXPECT_OK(most.get());
  EXPECT_OK(all.get());
}

TEST_F(MemoryBudgetTest, PartIsBoundByItsOwnCapacityAndByTheWhole) {
  MemoryBudget part(budget_, "a tenant");
  part.set_capacity(600);
  EXPECT_THAT(ReserveNow(part, 601).status(),
              StatusIs(StatusCode::kResourceExhausted, testing::HasSubstr("a tenant has 600")));
  {
    const Share others = ReserveNow(800).value();
    EXPECT_THAT(ReserveNow(part, 300).status(), StatusIs(StatusCode::kDeadlineExceeded));
    Share own = ReserveNow(part, 200).value();
    EXPECT_FALSE(own.TryGrow(300));
    const Share resident = own.Keep(150);
    EXPECT_EQ(part.room(), 450);
    EXPECT_EQ(budget_.room(), kCapacity - 150);
    part.set_capacity(100);
    EXPECT_THAT(ReserveNow(part, 1).status(), StatusIs(StatusCode::kResourceExhausted));
  }
  EXPECT_EQ(part.state().taken(), 0);
  EXPECT_EQ(budget_.state().taken(), 0);
}

TEST(InterruptTest, WaitWithNoDeadlineSleeps) {
  int looks = 0;
  {
    const std::jthread waiter([&](const std::stop_token& stop) {
      Mutex mutex;
      std::condition_variable_any never;
      Lock lock(mutex);
      EXPECT_THAT(Interrupt({}, stop).Await(mutex, never, [&] { return ++looks < 0; }),
                  StatusIs(StatusCode::kCancelled));
    });
    absl::SleepFor(absl::Milliseconds(20));
  }
  EXPECT_LT(looks, 10);
}

}  // namespace
}  // namespace warpmill::engine
