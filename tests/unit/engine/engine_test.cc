#include "server/engine/engine.h"

#include <future>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "tests/support/eventually.h"
#include "tests/support/memfd.h"
#include "tests/support/requests.h"
#include "tests/support/status.h"
#include "tests/unit/engine/rigged_device.h"

namespace warpmill::engine {
namespace {

using absl::StatusCode;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kMiB = 1 << 20;
constexpr int64_t kLength = kMiB / sizeof(int64_t);
constexpr int64_t kSumOfKeys = kLength * (kLength - 1) / 2;

Caller Impatient() { return {.deadline = Clock::now() + std::chrono::milliseconds(20)}; }

// The device has 3.5 MiB, of which the resident keys 0, 1, 2... take one.
class EngineTest : public testing::Test {
 protected:
  // A job that is stuck in its first launch.
  struct Held {
    absl::StatusOr<v1::RunReply> Finish() {
      release.set_value();
      return reply.get();
    }
    std::future<absl::StatusOr<v1::RunReply>> reply;
    std::promise<void> release;
  };

  explicit EngineTest(const Options& options = {}) : engine_(device_, options) {
    std::vector<int64_t> keys(kLength);
    std::iota(keys.begin(), keys.end(), 0);
    CHECK_OK(engine_.Write(*workspace_, keys_, 0, std::as_bytes(std::span(keys))));
  }

  ~EngineTest() override {
    workspace_.reset();
    const Engine::Usage usage = engine_.usage();
    EXPECT_EQ(usage.memory.used, 0);
    EXPECT_THAT((std::vector{usage.jobs, usage.regions, usage.workspaces}), Each(0));
  }

  // `plan` may use the keys as "x".
  v1::RunRequest OnKeys(std::string_view plan, uint64_t job = 0) {
    return Parse(R"(workspace: "$0" job: $1 unfused: true
                    plan { steps { results: "x" input { resident: $2 } } $3 })",
                 workspace_->name(), job, keys_, plan);
  }

  // Two launches, and 1 MiB while it runs.
  v1::RunRequest MaxOfSums(uint64_t job = 0) {
    return OnKeys(R"(steps { results: "sums" scan { array: "x" operator: SUM } }
                     steps { results: "max" reduce { array: "sums" operator: MAX } }
                     outputs { array: "max" })",
                  job);
  }

  // One launch, which leaves 1 MiB resident.
  v1::RunRequest KeepSums() {
    return OnKeys(R"(steps { results: "sums" scan { array: "x" operator: SUM } }
                     outputs { array: "sums" place: RESIDENT })");
  }

  // A stage of one launch and 1 MiB, and then a stage of two launches and 2 MiB.
  v1::RunRequest Growing() {
    return OnKeys(
        R"(steps { results: "kept" select { values: "x" where { constant { bool: true } } } }
                     steps { results: "sums" scan { array: "kept" operator: SUM } }
                     steps { results: "max" reduce { array: "sums" operator: MAX } }
                     outputs { array: "max" })");
  }

  std::future<absl::StatusOr<v1::RunReply>> Start(v1::RunRequest request) {
    return std::async(std::launch::async,
                      [this, request = std::move(request)] { return engine_.Run(request); });
  }

  Held StartAndHold(v1::RunRequest request) {
    const int before = device_.launches;
    Held held = {.release = device_.HoldNextLaunch()};
    held.reply = Start(std::move(request));
    CHECK(Eventually([&] { return device_.launches > before; }));
    return held;
  }

  uint64_t Allocate(int64_t length) {
    return engine_.Allocate(*workspace_, v1::INT64, length).value().resident();
  }

  size_t used() const { return engine_.usage().memory.used; }

  RiggedDevice device_{7 * kMiB / 2};
  Engine engine_;
  Engine::OwnedWorkspace workspace_ = engine_.OpenWorkspace().value();
  const uint64_t keys_ = Allocate(kLength);
};

MATCHER(GivesSumOfKeys, "") { return arg.ok() && Ints(arg->outputs(0)) == std::vector{kSumOfKeys}; }

TEST_F(EngineTest, ResidentJobIsOneLaunchAndOneWait) {
  device_.waits = 0;
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, engine_.Run(KeepSums()));
  EXPECT_EQ(device_.waits, 1);
  EXPECT_EQ(device_.launches, 1);
  EXPECT_EQ(reply.report().device(), device_.name());
  EXPECT_EQ(reply.report().stages(), 1);
  EXPECT_EQ(reply.report().launches(), 1);
  EXPECT_EQ(reply.report().peak_bytes(), kMiB);
  EXPECT_EQ(reply.report().copy_nanos(), 0);
  EXPECT_GT(reply.report().compute_nanos(), 0);
}

TEST_F(EngineTest, DeadBuffersMakeRoomForLaterOnes) {
  std::string plan = R"(steps { results: "s0" scan { array: "x" operator: MAX } })";
  for (int i = 1; i < 10; ++i) {
    absl::SubstituteAndAppend(
        &plan, R"(steps { results: "s$0" scan { array: "s$1" operator: MAX } })", i, i - 1);
  }
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply,
                       engine_.Run(OnKeys(plan + R"(outputs { array: "s9" place: RESIDENT })")));
  EXPECT_EQ(reply.report().peak_bytes(), 2 * kMiB);
}

TEST_F(EngineTest, ResidentResultShrinksToItsLength) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, engine_.Run(OnKeys(R"(
      steps { results: "few" select { values: "x" where { call {
        function: LESS arguments { array: "x" } arguments { constant { int: 3 } } } } } }
      outputs { array: "few" place: RESIDENT })")));
  EXPECT_EQ(reply.outputs(0).length(), 3);
  EXPECT_EQ(used(), kMiB + memory::Allocator::kAlignment);
  EXPECT_THAT(engine_.Run(Growing()), GivesSumOfKeys()) << "the budget must shrink too";
}

TEST_F(EngineTest, AllocateZeroesUsedMemory) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, engine_.Run(KeepSums()));
  workspace_->Release(reply.outputs(0).resident());
  std::vector<int64_t> read(kLength, 1);
  ASSERT_OK(
      engine_.Read(*workspace_, Allocate(kLength), 0, std::as_writable_bytes(std::span(read))));
  EXPECT_THAT(read, Each(0));
}

TEST_F(EngineTest, JobsRunSideBySideWhileMemoryLasts) {
  Held first = StartAndHold(MaxOfSums());
  Held second = StartAndHold(MaxOfSums());
  EXPECT_THAT(engine_.Run(MaxOfSums(), Impatient()), StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_EQ(device_.launches, 2);

  auto third = Start(MaxOfSums());
  EXPECT_THAT(second.Finish(), GivesSumOfKeys());
  EXPECT_THAT(third.get(), GivesSumOfKeys());
  EXPECT_THAT(first.Finish(), GivesSumOfKeys());
}

TEST_F(EngineTest, RefusesAtOnceWhatResidentArraysLeaveNoRoomFor) {
  const uint64_t ballast = Allocate(2 * kLength);
  EXPECT_THAT(engine_.Run(KeepSums()),
              StatusIs(StatusCode::kResourceExhausted,
                       AllOf(HasSubstr("plan: needs 1048576 bytes"), HasSubstr("has 3670016"),
                             HasSubstr("resident arrays hold 3145728"))));
  workspace_->Release(ballast);
  EXPECT_OK(engine_.Run(KeepSums()));
}

TEST_F(EngineTest, StageGrowsIntoFreeMemory) {
  const absl::StatusOr<v1::RunReply> reply = engine_.Run(Growing());
  ASSERT_THAT(reply, GivesSumOfKeys());
  EXPECT_EQ(reply->report().stages(), 2);
  EXPECT_EQ(reply->report().peak_bytes(), 2 * kMiB);
  EXPECT_EQ(reply->report().launches(), device_.launches);
}

TEST_F(EngineTest, JobThatCannotGrowLetsGoAndQueuesAgain) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply alone, engine_.Run(Growing()));
  Held other = StartAndHold(MaxOfSums());
  const int launches = device_.launches;
  auto growing = Start(Growing());
  ASSERT_TRUE(Eventually([&] { return device_.launches > launches && used() == 2 * kMiB; }));

  EXPECT_THAT(other.Finish(), GivesSumOfKeys());
  const absl::StatusOr<v1::RunReply> reply = growing.get();
  ASSERT_THAT(reply, GivesSumOfKeys());
  EXPECT_GT(reply->report().launches(), alone.report().launches());
}

TEST_F(EngineTest, LaterStageThatCanNeverFitIsRefused) {
  Allocate(kLength);
  EXPECT_THAT(engine_.Run(Growing()),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("needs 2097152 bytes")));
}

TEST_F(EngineTest, CancelStopsAJobBetweenLaunches) {
  Held held = StartAndHold(MaxOfSums(7));
  EXPECT_THAT(engine_.Run(MaxOfSums(7)),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("job: 7")));
  EXPECT_TRUE(workspace_->roster().Cancel(7));
  held.release.set_value();
  workspace_->roster().AwaitEnd(7);
  EXPECT_EQ(used(), kMiB);
  EXPECT_THAT(held.reply.get(), StatusIs(StatusCode::kCancelled));
  EXPECT_EQ(device_.launches, 1);
}

TEST_F(EngineTest, CancelReachesAJobThatWaitsForMemory) {
  Allocate(kLength);
  Held held = StartAndHold(MaxOfSums());
  auto waiting = Start(MaxOfSums(7));
  ASSERT_TRUE(Eventually([&] { return engine_.usage().jobs == 2; }));
  workspace_->roster().Cancel(7);
  EXPECT_THAT(waiting.get(), StatusIs(StatusCode::kCancelled));
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
}

TEST_F(EngineTest, CancelThatComesFirstKeepsItsJobFromStarting) {
  EXPECT_FALSE(workspace_->roster().Cancel(7));
  EXPECT_THAT(engine_.Run(MaxOfSums(7)), StatusIs(StatusCode::kCancelled));
  EXPECT_THAT(engine_.Run(MaxOfSums(8)), GivesSumOfKeys());
}

TEST_F(EngineTest, ClosingAWorkspaceCancelsItsJobs) {
  Held held = StartAndHold(MaxOfSums());
  workspace_.reset();
  EXPECT_THAT(held.Finish(), StatusIs(StatusCode::kCancelled));
}

TEST_F(EngineTest, ReleasedInputLivesUntilItsJobEnds) {
  Held held = StartAndHold(MaxOfSums());
  workspace_->Release(keys_);
  EXPECT_EQ(used(), 2 * kMiB);
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
  EXPECT_EQ(used(), 0);
}

TEST_F(EngineTest, UploadWaitsForJobsThatReadItsArray) {
  const std::vector<std::byte> zeros(kMiB);
  Held held = StartAndHold(MaxOfSums());
  EXPECT_THAT(engine_.Write(*workspace_, keys_, 0, zeros, Impatient()),
              StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_OK(engine_.Write(*workspace_, Allocate(kLength), 0, zeros));

  auto upload =
      std::async(std::launch::async, [&] { return engine_.Write(*workspace_, keys_, 0, zeros); });
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
  EXPECT_OK(upload.get());
}

TEST_F(EngineTest, FailedPinFailsThatRequestOnly) {
  const Descriptor memfd = MakeMemfd(4096);
  device_.fail_pins = true;
  EXPECT_THAT(engine_.Attach(*workspace_, memfd.get()), StatusIs(StatusCode::kResourceExhausted));
  EXPECT_EQ(engine_.usage().region_bytes, 0);
  device_.fail_pins = false;
  EXPECT_OK(engine_.Attach(*workspace_, memfd.get()));
}

TEST_F(EngineTest, FailedAllocationFailsThatRequestOnly) {
  workspace_->Release(keys_);
  device_.allocator().Trim();
  const v1::RunRequest request = Parse(R"(plan {
      steps { results: "x" input { type: INT64 numbers { ints: [1, 2] } } } outputs { array: "x" } })");
  device_.fail_pages = true;
  EXPECT_THAT(engine_.Run(request), StatusIs(StatusCode::kResourceExhausted));
  EXPECT_THAT(engine_.Allocate(*workspace_, v1::INT8, 1), StatusIs(StatusCode::kResourceExhausted));
  device_.fail_pages = false;
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, engine_.Run(request));
  EXPECT_THAT(Ints(reply.outputs(0)), ElementsAre(1, 2));
  EXPECT_OK(engine_.Allocate(*workspace_, v1::INT8, 7 * kMiB / 2)) << "no share may be left";
}

TEST_F(EngineTest, FailedLaunchWaitsForTheDeviceAndFailsThatRequestOnly) {
  device_.fail_launches = true;
  device_.waits = 0;
  EXPECT_THAT(engine_.Run(MaxOfSums()), StatusIs(StatusCode::kInternal));
  EXPECT_EQ(device_.waits, 1);
  device_.fail_launches = false;
  EXPECT_THAT(engine_.Run(MaxOfSums()), GivesSumOfKeys());
}

TEST_F(EngineTest, ContendingJobsAreRightOrLateWhateverTheirDeadlines) {
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 6; ++seed) {
    threads.emplace_back([this, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 50; ++i) {
        const v1::RunRequest request = random() % 2 == 0 ? Growing() : MaxOfSums();
        const Caller caller = {Clock::now() + std::chrono::microseconds(random() % 5000)};
        EXPECT_THAT(engine_.Run(request, caller),
                    testing::AnyOf(GivesSumOfKeys(), StatusIs(StatusCode::kDeadlineExceeded)));
        if (i % 10 != 0) continue;
        EXPECT_THAT(engine_.Run(request), GivesSumOfKeys());
      }
    });
  }
}

class SmallEngineTest : public EngineTest {
 protected:
  SmallEngineTest()
      : EngineTest({.queues = 1,
                    .max_jobs = 2,
                    .max_workspaces = 1,
                    .max_handles = 2,
                    .trim_after = std::chrono::milliseconds(1)}) {}
};

TEST_F(SmallEngineTest, JobsWaitForAQueueUpToTheirLimit) {
  Held held = StartAndHold(MaxOfSums());
  auto waiting = Start(MaxOfSums());
  ASSERT_TRUE(Eventually([&] { return engine_.usage().jobs == 2; }));
  EXPECT_THAT(engine_.Run(MaxOfSums()),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("2 jobs in flight")));
  EXPECT_EQ(device_.launches, 1);
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
  EXPECT_THAT(waiting.get(), GivesSumOfKeys());
}

TEST_F(SmallEngineTest, BoundsWorkspacesAndHandles) {
  EXPECT_THAT(engine_.OpenWorkspace().status(), StatusIs(StatusCode::kResourceExhausted));
  Allocate(0);
  EXPECT_THAT(engine_.Run(KeepSums()),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("handles")));
  EXPECT_EQ(used(), kMiB);
}

TEST_F(SmallEngineTest, IdleDeviceGetsItsMemoryBackEachTime) {
  workspace_->Release(keys_);
  for (int round = 0; round < 2; ++round) {
    const uint64_t array = Allocate(kLength);
    EXPECT_GE(engine_.usage().memory.held, kMiB);
    workspace_->Release(array);
    EXPECT_TRUE(Eventually([&] { return engine_.usage().memory.held == 0; }));
  }
}

}  // namespace
}  // namespace warpmill::engine
