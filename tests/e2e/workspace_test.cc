// A workspace's stream, and clients that stall, give up or die.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <thread>

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using testing::ElementsAre;
using testing::Pair;

v1::RunRequest SortInPlace(uint64_t region, const SharedWords& shared) {
  return Parse(R"(plan {
      steps { results: "x" input { type: INT64 shared { region: $0 size: $1 } } }
      steps { results: "sorted" sort { keys { array: "x" } } }
      outputs { array: "sorted" destination { region: $0 size: $1 } } })",
               region, shared.words().size_bytes());
}

class WorkspaceTest : public DaemonTest {
 protected:
  static v1::RunRequest Double(int64_t number, std::string_view place = "NUMBERS") {
    return Parse(R"(plan { steps { results: "x" input { type: INT64 numbers { ints: [$0, $0] } } }
                           steps { results: "sum" reduce { array: "x" operator: SUM } }
                           outputs { array: "sum" place: $1 } })",
                 number, place);
  }

  // By tag.
  std::map<uint64_t, v1::WorkspaceReply> ReceiveAll(int count) {
    std::map<uint64_t, v1::WorkspaceReply> replies;
    for (int i = 0; i < count; ++i) {
      const v1::WorkspaceReply reply = session_->Receive().value();
      replies[reply.tag()] = reply;
    }
    return replies;
  }
};

TEST_F(WorkspaceTest, EachRequestInFlightGetsItsOwnAnswer) {
  for (int tag = 1; tag <= 200; ++tag) session_->SendRun(tag, Double(tag));
  const auto replies = ReceiveAll(200);
  EXPECT_EQ(replies.size(), 200);
  for (const auto& [tag, reply] : replies) {
    ASSERT_TRUE(reply.has_ran()) << reply.error().message();
    EXPECT_THAT(Ints(reply.ran().outputs(0)), ElementsAre(2 * tag));
  }
}

TEST_F(WorkspaceTest, SmallJobAndCancelGetPastALongJob) {
  v1::RunRequest endless = session_->LongJob();
  endless.set_job(5);
  const int64_t before = connection_.Describe().devices(0).used_bytes();
  session_->SendRun(1, endless);
  EXPECT_OK(session_->Run(Double(1)));

  session_->Send(Parse<v1::WorkspaceRequest>("tag: 2 cancel { job: 5 }"));
  auto replies = ReceiveAll(1);
  EXPECT_EQ(connection_.Describe().devices(0).used_bytes(), before)
      << "either reply confirms the end";
  replies.merge(ReceiveAll(1));
  EXPECT_EQ(CodeOf(replies[1]), StatusCode::kCancelled);
  EXPECT_EQ(replies[2].kind_case(), v1::WorkspaceReply::KIND_NOT_SET);
}

TEST_F(WorkspaceTest, TimeoutOnTheStreamStopsAJob) {
  v1::WorkspaceRequest request = Parse<v1::WorkspaceRequest>("timeout_nanos: 20000000");
  *request.mutable_run() = session_->LongJob();
  EXPECT_THAT(session_->Call(request), StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_EQ(connection_.Describe().jobs(), 0);

  request.set_timeout_nanos(INT64_MAX);
  *request.mutable_run() = Double(1);
  EXPECT_OK(session_->Call(request));
}

TEST_F(WorkspaceTest, CallThatIsGivenUpStopsItsJob) {
  grpc::ClientContext context;
  const v1::RunRequest endless = session_->LongJob();
  std::jthread caller([&] {
    v1::RunReply reply;
    EXPECT_THAT(ToStatus(connection_.stub().Run(&context, endless, &reply)),
                StatusIs(StatusCode::kCancelled));
  });
  EXPECT_TRUE(Eventually([&] { return connection_.Describe().jobs() == 1; }));
  context.TryCancel();
  EXPECT_TRUE(Eventually([&] { return connection_.Describe().jobs() == 0; }));
}

TEST_F(WorkspaceTest, CallAfterOneThatTimedOutGetsItsOwnAnswer) {
  const SharedWords shared(1 << 16);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(shared.descriptor()));
  const auto scan = [&](uint64_t job) {
    return Parse(R"(workspace: "$0" job: $1 plan {
        steps { results: "x" input { type: INT64 shared { region: $2 size: 524288 } } }
        steps { results: "sums" scan { array: "x" operator: SUM } }
        outputs { array: "sums" destination { region: $2 size: 524288 } } })",
                 session_->name(), job, region);
  };
  for (int job = 1; job <= 50; ++job) {
    EXPECT_THAT(connection_.Run(scan(job), absl::Microseconds(100 * (job - 1))),
                testing::AnyOf(IsOk(), StatusIs(StatusCode::kDeadlineExceeded)));
    ASSERT_OK(session_->Call(Parse<v1::WorkspaceRequest>("cancel { job: $0 }", job)));
    std::ranges::fill(shared.words(), job);
    ASSERT_OK(connection_.Run(scan(0)));
    ASSERT_EQ(shared.words().back(), job << 16);
  }
}

TEST_F(WorkspaceTest, DeadlineMayFallAtAnyPointOfAJob) {
  const SharedWords shared(1 << 17);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(shared.descriptor()));
  std::mt19937_64 random(4);
  for (int64_t nanos = 1; nanos < 5'100'000; nanos += 50'000) {
    std::ranges::generate(shared.words(), std::ref(random));
    v1::WorkspaceRequest request;
    request.set_timeout_nanos(nanos);
    *request.mutable_run() = SortInPlace(region, shared);
    const absl::Status sorted = session_->Call(request).status();
    ASSERT_TRUE(sorted.ok() ? std::ranges::is_sorted(shared.words())
                            : absl::IsDeadlineExceeded(sorted))
        << sorted;

    *request.mutable_allocate() = Parse<v1::Allocate>("type: INT8 length: 4000000");
    const absl::StatusOr<v1::WorkspaceReply> allocated = session_->Call(request);
    if (allocated.ok()) session_->Release(allocated->allocated().resident());
    else ASSERT_THAT(allocated, StatusIs(StatusCode::kDeadlineExceeded));
    ASSERT_EQ(connection_.Describe().devices(0).used_bytes(), 0);
  }
}

TEST_F(WorkspaceTest, RegionMayBeReleasedAtAnyPointOfItsJob) {
  const SharedWords shared(1 << 20);
  std::mt19937_64 random(5);
  bool ended = false;
  for (absl::Duration delay = absl::Microseconds(10); !ended; delay *= 1.5) {
    std::ranges::generate(shared.words(), std::ref(random));
    ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(shared.descriptor()));
    session_->SendRun(1, SortInPlace(region, shared));
    absl::SleepFor(delay);
    ended = delay > absl::Milliseconds(5) && connection_.Describe().jobs() == 0;
    session_->Send(Parse<v1::WorkspaceRequest>("tag: 2 release { handles: $0 }", region));
    auto replies = ReceiveAll(2);
    ASSERT_TRUE(replies[1].has_ran()) << replies[1].error().message();
    ASSERT_FALSE(replies[2].has_error());
    ASSERT_TRUE(std::ranges::is_sorted(shared.words()));
    ASSERT_EQ(connection_.Describe().regions(), 0);
  }
}

TEST_F(WorkspaceTest, RunAndAtOnceReleaseKeepsTheDaemonFlat) {
  const SharedWords shared(512);
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) {
      ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(shared.descriptor()));
      session_->SendRun(1, Parse(R"(plan {
          steps { results: "x" input { type: INT64 shared { region: $0 size: 16 } } }
          steps { results: "sums" scan { array: "x" operator: SUM } }
          outputs { array: "sums" place: RESIDENT } })",
                                 region));
      session_->Send(Parse<v1::WorkspaceRequest>("tag: 2 release { handles: $0 }", region));
      auto replies = ReceiveAll(2);
      ASSERT_TRUE(replies[1].has_ran()) << replies[1].error().message();
      ASSERT_FALSE(replies[2].has_error());
      session_->Release(replies[1].ran().outputs(0).resident());
    }
  };
  cycle(100);
  const int64_t descriptors = CountInProc(*daemon_, "fd");
  const int64_t mappings = CountInProc(*daemon_, "maps");
  cycle(10'000);
  EXPECT_EQ(connection_.Describe().regions(), 0);
  EXPECT_EQ(connection_.Describe().devices(0).used_bytes(), 0);
  // Threads come and go, and the last connection may not have been closed yet.
  EXPECT_LE(CountInProc(*daemon_, "fd"), descriptors + 5);
  EXPECT_LE(CountInProc(*daemon_, "maps"), mappings + 200);
}

TEST_F(WorkspaceTest, StalledDownloadsHoldUpNobody) {
  const uint64_t array = session_->Allocate(1 << 24);
  const auto request =
      Parse<v1::DownloadRequest>("workspace: '$0' resident: $1", session_->name(), array);
  const Connection slow(daemon_->address());
  std::array<grpc::ClientContext, 8> contexts;  // More than the device has queues.
  std::vector<std::unique_ptr<grpc::ClientReader<v1::DownloadReply>>> readers;
  v1::DownloadReply chunk;
  for (grpc::ClientContext& context : contexts) {
    ASSERT_TRUE(readers.emplace_back(slow.stub().Download(&context, request))->Read(&chunk));
  }
  EXPECT_TRUE(connection_.Serves());
  session_->Release(array);
  EXPECT_TRUE(Eventually([&] { return connection_.Describe().devices(0).used_bytes() == 0; }));
  for (const auto& reader : readers) {
    while (reader->Read(&chunk)) continue;
    EXPECT_THAT(ToStatus(reader->Finish()), StatusIs(StatusCode::kNotFound));
  }
}

TEST(LongLaunchTest, EndsAtItsDeadlineOnTheCpu) {
  const LocalDaemon daemon = StartDaemon({"--devices=cpu"});
  const Connection connection(daemon.address());
  const v1::RunRequest endless = Parse(R"(plan {
      steps { results: "x" arange { stop { constant { int: 68719476736 } } } }
      steps { results: "logs" map { call { function: LOG arguments { array: "x" } } } }
      steps { results: "sum" reduce { array: "logs" operator: SUM } }
      outputs { array: "sum" } })");
  for (int i = 0; i < 5; ++i) {  // More than the device has queues.
    EXPECT_THAT(connection.Run(endless, absl::Milliseconds(50)),
                StatusIs(StatusCode::kDeadlineExceeded));
  }
  ASSERT_TRUE(Eventually([&] { return connection.IsEmpty(); }));
  EXPECT_TRUE(connection.Serves());
}

TEST(BacklogTest, IsBoundedAndCancelStillGetsThrough) {
  constexpr int kBacklog = 256;
  const int64_t array_bytes = LongJobLength() * int64_t{sizeof(int64_t)};
  const LocalDaemon daemon = StartDaemon({absl::StrCat("--memory_limit=", 5 * array_bytes)});
  const Connection connection(daemon.address());
  Session session(connection);
  v1::RunRequest endless = session.LongJob();
  endless.set_job(5);
  session.SendRun(0, endless);
  ASSERT_TRUE(
      Eventually([&] { return connection.Describe().devices(0).used_bytes() > array_bytes; }));

  // Each waits for the job's memory, and only the first that has the time can have it.
  auto allocate =
      Parse<v1::WorkspaceRequest>("allocate { type: INT8 length: $0 }", 4 * array_bytes);
  allocate.set_timeout_nanos(1'000'000);
  EXPECT_THAT(session.Call(allocate), StatusIs(StatusCode::kDeadlineExceeded));
  allocate.clear_timeout_nanos();
  for (int i = 1; i < kBacklog; ++i) session.Send(allocate);
  EXPECT_THAT(session.Call(allocate), Fails(StatusCode::kResourceExhausted, "256 unanswered"));
  EXPECT_THAT(session.Run(SmallJob()), Fails(StatusCode::kResourceExhausted, "256 unanswered"));
  EXPECT_EQ(CountInLog(daemon, "Job failed: scan"), 1);

  session.Send(Parse<v1::WorkspaceRequest>("cancel { job: 5 }"));
  std::map<StatusCode, int> outcomes;
  for (int i = 0; i < kBacklog + 1; ++i) ++outcomes[CodeOf(session.Receive().value())];
  EXPECT_THAT(outcomes, ElementsAre(Pair(StatusCode::kOk, 2), Pair(StatusCode::kCancelled, 1),
                                    Pair(StatusCode::kResourceExhausted, kBacklog - 2)));
}

// Starts a job that copies a region in, sorts it and copies it out, and one that never ends. Then
// it waits `delay`, and is killed.
void DieAtWork(const std::string& directory, absl::Duration delay) {
  const Connection connection(directory);
  Session session(connection);
  const SharedWords shared(1 << 20);
  std::ranges::generate(shared.words(), std::mt19937_64(3));
  const v1::RunRequest endless = session.LongJob();
  session.SendRun(1, SortInPlace(session.Attach(shared.descriptor()).value(), shared));
  session.SendRun(2, endless);
  CHECK(!connection.IsEmpty());
  absl::SleepFor(delay);
  std::raise(SIGKILL);
}

TEST(KilledClientDeathTest, LeavesNothingBehind) {
  // Each victim is a new run of this test, which finds the daemon through the environment.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  constexpr const char* kVariable = "WARPMILL_TEST_VICTIM_OF";
  std::optional<LocalDaemon> daemon;
  if (std::getenv(kVariable) == nullptr) {
    setenv(kVariable, daemon.emplace(StartDaemon()).address().c_str(), /*overwrite=*/1);
  }
  const std::string directory = std::getenv(kVariable);
  for (const int millis : {0, 1, 3, 10, 30, 200}) {
    EXPECT_EXIT(DieAtWork(directory, absl::Milliseconds(millis)), testing::KilledBySignal(SIGKILL),
                "");
    const Connection connection(directory);
    EXPECT_TRUE(Eventually([&] { return connection.IsEmpty(); }));
    EXPECT_TRUE(connection.Serves());
  }
  unsetenv(kVariable);
}

}  // namespace
}  // namespace warpmill::e2e
