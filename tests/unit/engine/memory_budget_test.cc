#include "server/engine/memory_budget.h"

#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include "server/backend/cpu/host_memory.h"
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
  absl::StatusOr<Share> ReserveNow(size_t bytes) {
    return budget_.Reserve(bytes, Interrupt({.deadline = Clock::now()}, {}), "test");
  }

  // Returns once the request is in line, which is when its caller is first asked after.
  std::future<absl::StatusOr<Share>> Queue(size_t bytes, const std::stop_token& stop = {}) {
    const auto in_line = std::make_shared<std::atomic<bool>>(false);
    const Interrupt interrupt({.gone =
                                   [in_line] {
                                     *in_line = true;
                                     return false;
                                   }},
                              stop);
    auto share = std::async(std::launch::async,
                            [=, this] { return budget_.Reserve(bytes, interrupt, "test"); });
    EXPECT_TRUE(Eventually([&] { return in_line->load(); }));
    return share;
  }

  const std::unique_ptr<memory::Allocator> allocator_ =
      memory::Allocator::Create(backend::cpu::NewHostPages(), kCapacity).value();
  MemoryBudget budget_{*allocator_, std::chrono::hours(1)};
};

TEST_F(MemoryBudgetTest, SmallRequestDoesNotOvertakeALargeOne) {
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
