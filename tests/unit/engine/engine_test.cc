#include <random>
#include <thread>

#include "tests/unit/engine/fixture.h"

namespace warpmill::engine {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;

TEST_F(EngineTest, ResidentJobIsOneLaunchAndOneWait) {
  device_.waits = 0;
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(KeepSums()));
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
                       Run(OnKeys(plan + R"(outputs { array: "s9" place: RESIDENT })")));
  EXPECT_EQ(reply.report().peak_bytes(), 2 * kMiB);
}

TEST_F(EngineTest, ResidentResultShrinksToItsLength) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(OnKeys(R"(
      steps { results: "few" select { values: "x" where { call {
        function: LESS arguments { array: "x" } arguments { constant { int: 3 } } } } } }
      outputs { array: "few" place: RESIDENT })")));
  EXPECT_EQ(reply.outputs(0).length(), 3);
  EXPECT_EQ(used(), kMiB + memory::Allocator::kAlignment);
  EXPECT_THAT(Run(Growing()), GivesSumOfKeys()) << "the budget must shrink too";
}

TEST_F(EngineTest, AllocateZeroesUsedMemory) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(KeepSums()));
  workspace_->Release(reply.outputs(0).resident());
  std::vector<int64_t> read(kLength, 1);
  ASSERT_OK(
      engine_.Read(*workspace_, Allocate(kLength), 0, std::as_writable_bytes(std::span(read))));
  EXPECT_THAT(read, Each(0));
}

TEST_F(EngineTest, JobsRunSideBySideWhileMemoryLasts) {
  Held first = StartAndHold(MaxOfSums());
  Held second = StartAndHold(MaxOfSums());
  EXPECT_THAT(Run(MaxOfSums(), Impatient()), StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_EQ(device_.launches, 2);

  auto third = Start(MaxOfSums());
  EXPECT_THAT(second.Finish(), GivesSumOfKeys());
  EXPECT_THAT(third.get(), GivesSumOfKeys());
  EXPECT_THAT(first.Finish(), GivesSumOfKeys());
}

TEST_F(EngineTest, RefusesAtOnceWhatResidentArraysLeaveNoRoomFor) {
  const uint64_t ballast = Allocate(2 * kLength);
  EXPECT_THAT(Run(KeepSums()),
              StatusIs(StatusCode::kResourceExhausted,
                       AllOf(HasSubstr("plan: needs 1048576 bytes"), HasSubstr("has 3670016"),
                             HasSubstr("resident arrays hold 3145728"))));
  workspace_->Release(ballast);
  EXPECT_OK(Run(KeepSums()));
}

TEST_F(EngineTest, StageGrowsIntoFreeMemory) {
  const absl::StatusOr<v1::RunReply> reply = Run(Growing());
  ASSERT_THAT(reply, GivesSumOfKeys());
  EXPECT_EQ(reply->report().stages(), 2);
  EXPECT_EQ(reply->report().peak_bytes(), 2 * kMiB);
  EXPECT_EQ(reply->report().launches(), device_.launches);
}

TEST_F(EngineTest, JobThatCannotGrowLetsGoAndQueuesAgain) {
  ASSERT_OK_AND_ASSIGN(const v1::RunReply alone, Run(Growing()));
  Held other = StartAndHold(MaxOfSums());
  const auto reserved = [&] { return engine_.Describe().tenants(0).used().device_bytes(); };
  const int64_t without_it = reserved();
  const int launches = device_.launches;
  auto growing = Start(Growing());
  ASSERT_TRUE(Eventually([&] { return device_.launches > launches && reserved() == without_it; }));

  EXPECT_THAT(other.Finish(), GivesSumOfKeys());
  const absl::StatusOr<v1::RunReply> reply = growing.get();
  ASSERT_THAT(reply, GivesSumOfKeys());
  EXPECT_GT(reply->report().launches(), alone.report().launches());
}

TEST_F(EngineTest, LaterStageThatCanNeverFitIsRefused) {
  Allocate(kLength);
  EXPECT_THAT(Run(Growing()),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("needs 2097152 bytes")));
}

TEST_F(EngineTest, CancelStopsAJobBetweenLaunches) {
  Held held = StartAndHold(MaxOfSums(7));
  EXPECT_THAT(Run(MaxOfSums(7)), StatusIs(StatusCode::kInvalidArgument, HasSubstr("job: 7")));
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
  ASSERT_TRUE(Eventually([&] { return engine_.jobs() == 2; }));
  workspace_->roster().Cancel(7);
  EXPECT_THAT(waiting.get(), StatusIs(StatusCode::kCancelled));
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
}

TEST_F(EngineTest, CancelThatComesFirstKeepsItsJobFromStarting) {
  EXPECT_FALSE(workspace_->roster().Cancel(7));
  EXPECT_THAT(Run(MaxOfSums(7)), StatusIs(StatusCode::kCancelled));
  EXPECT_THAT(Run(MaxOfSums(8)), GivesSumOfKeys());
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
  EXPECT_EQ(engine_.Describe().region_bytes(), 0);
  device_.fail_pins = false;
  EXPECT_OK(engine_.Attach(*workspace_, memfd.get()));
}

TEST_F(EngineTest, FailedAllocationFailsThatRequestOnly) {
  workspace_->Release(keys_);
  device_.allocator().Trim();
  const v1::RunRequest request = Parse(R"(plan {
      steps { results: "x" input { type: INT64 numbers { ints: [1, 2] } } } outputs { array: "x" } })");
  device_.fail_pages = true;
  EXPECT_THAT(Run(request), StatusIs(StatusCode::kResourceExhausted));
  EXPECT_THAT(engine_.Allocate(*workspace_, v1::INT8, 1), StatusIs(StatusCode::kResourceExhausted));
  device_.fail_pages = false;
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(request));
  EXPECT_THAT(Ints(reply.outputs(0)), ElementsAre(1, 2));
  EXPECT_OK(engine_.Allocate(*workspace_, v1::INT8, 7 * kMiB / 2)) << "no share may be left";
}

TEST_F(EngineTest, FailedLaunchWaitsForTheDeviceAndFailsThatRequestOnly) {
  device_.fail_launches = true;
  device_.waits = 0;
  EXPECT_THAT(Run(MaxOfSums()), StatusIs(StatusCode::kInternal));
  EXPECT_EQ(device_.waits, 1);
  device_.fail_launches = false;
  EXPECT_THAT(Run(MaxOfSums()), GivesSumOfKeys());
}

TEST_F(EngineTest, ContendingJobsAreRightOrLateWhateverTheirDeadlines) {
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 6; ++seed) {
    threads.emplace_back([this, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 50; ++i) {
        const v1::RunRequest request = random() % 2 == 0 ? Growing() : MaxOfSums();
        const Caller caller = {Clock::now() + std::chrono::microseconds(random() % 5000)};
        EXPECT_THAT(Run(request, caller),
                    testing::AnyOf(GivesSumOfKeys(), StatusIs(StatusCode::kDeadlineExceeded)));
        if (i % 10 != 0) continue;
        EXPECT_THAT(Run(request), GivesSumOfKeys());
      }
    });
  }
}

class SmallEngineTest : public EngineTest {
 protected:
  SmallEngineTest()
      : EngineTest({.max_jobs = 2,
                    .max_workspaces = 1,
                    .max_handles = 2,
                    .short_steps = 1,
                    .trim_after = std::chrono::milliseconds(1)}) {}
};

TEST_F(SmallEngineTest, JobsWaitForATurnUpToTheirLimit) {
  Held held = StartAndHold(MaxOfSums());
  auto waiting = Start(MaxOfSums());
  ASSERT_TRUE(Eventually([&] { return engine_.jobs() == 2; }));
  EXPECT_THAT(Run(MaxOfSums()),
              StatusIs(StatusCode::kResourceExhausted, HasSubstr("2 jobs in flight")));
  EXPECT_EQ(device_.launches, 1);
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
  EXPECT_THAT(waiting.get(), GivesSumOfKeys());
}

TEST_F(SmallEngineTest, BoundsWorkspacesAndHandles) {
  EXPECT_THAT(engine_.OpenWorkspace(owner_).status(), StatusIs(StatusCode::kResourceExhausted));
  Allocate(0);
  EXPECT_THAT(Run(KeepSums()), StatusIs(StatusCode::kResourceExhausted, HasSubstr("handles")));
  EXPECT_EQ(used(), kMiB);
}

TEST_F(SmallEngineTest, IdleDeviceGetsItsMemoryBackEachTime) {
  workspace_->Release(keys_);
  for (int round = 0; round < 2; ++round) {
    const uint64_t array = Allocate(kLength);
    EXPECT_GE(device_.allocator().usage().held, kMiB);
    workspace_->Release(array);
    EXPECT_TRUE(Eventually([&] { return device_.allocator().usage().held == 0; }));
  }
}

}  // namespace
}  // namespace warpmill::engine
