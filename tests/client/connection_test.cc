// Deadlines, and daemons that are missing, stalled or lost.
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/client/fixture.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// The letter by which Linux tells a process's state; 'X' if it is gone.
char StateOf(pid_t pid) {
  std::string line;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), line);
  return line.empty() ? 'X' : line[line.rfind(')') + 2];
}

class Connection : public WithDaemon {
 protected:
  void Stall() const {
    kill(daemon_->pid(), SIGSTOP);
    ASSERT_TRUE(Eventually([&] { return StateOf(daemon_->pid()) == 'T'; }));
  }
  void Resume() const { kill(daemon_->pid(), SIGCONT); }
};

TEST(Connect, WithNoDaemonSaysHowToStartOne) {
  EXPECT_THAT(Client::Connect({.address = "/nonexistent/sockets"}),
              StatusIs(kUnavailable, AllOf(HasSubstr("warpmilld --socket_dir=/nonexistent/sockets"),
                                           HasSubstr("WARPMILL_ADDRESS"))));
}

TEST_F(Connection, ClosesWithTheLastCopyOfItsClient) {
  std::optional<Client> copy;
  {
    ASSERT_OK_AND_ASSIGN(const Client other, Connect());
    copy = other.With({});
  }
  ASSERT_OK_AND_ASSIGN(const Buffer<int> buffer, copy->Allocate<int>(2));
  std::ranges::fill(buffer, 4);
  ASSERT_OK_AND_ASSIGN(const Resident resident, copy->Persist(Array(buffer)));
  copy.reset();
  EXPECT_TRUE(Eventually([&] { return State().workspaces == 1 && State().regions == 0; }));
  EXPECT_THAT(client_->Compute<int64_t>(Sum(Array(buffer))), IsOkAndHolds(ElementsAre(8)));
}

TEST_F(Connection, ALateJobKeepsItsMemoryAndLeaksNothing) {
  const Array x(std::vector<int64_t>(20'000, 7));
  ASSERT_OK(client_->Compute(Sort(x)));
  Stall();
  const Client hasty = client_->With({.timeout = absl::Milliseconds(300)});
  EXPECT_THAT((hasty.Compute<AnyBuffer, Resident>(Sort(x), x + 1)), StatusIs(kDeadlineExceeded));
  // These would get the late job's memory, had that gone back to the pool.
  std::vector<Buffer<int64_t>> buffers;
  for (int i = 0; i < 4; ++i) {
    std::ranges::fill(buffers.emplace_back(*client_->Allocate<int64_t>(20'000)), -1);
  }
  Resume();
  EXPECT_THAT(client_->Compute<int64_t>(Sum(x)), IsOkAndHolds(ElementsAre(140'000)));
  EXPECT_TRUE(Eventually([&] { return State().jobs == 0 && State().devices[0].used_bytes == 0; }));
  EXPECT_THAT(buffers, Each(Each(-1)));
}

TEST_F(Connection, ADestinationIsNotWrittenAfterItsCallReturns) {
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> buffer, client_->Allocate<int64_t>(300'000));
  ASSERT_OK_AND_ASSIGN(const Resident x, client_->Upload(std::vector<int64_t>(buffer.size(), 1)));
  for (int micros = 0; micros <= 5000; micros += 250) {
    const auto result = client_->With({.timeout = absl::Microseconds(micros)})
                            .Compute(Into(CumulativeSum(Sort(x)), buffer));
    EXPECT_THAT(result.status().code(), testing::AnyOf(kOk, kDeadlineExceeded));
    std::ranges::fill(buffer, -1);
    ASSERT_TRUE(Eventually([&] { return State().jobs == 0; }));
    ASSERT_EQ(std::ranges::count(buffer, -1), buffer.size());
  }
}

TEST_F(Connection, AStalledDaemonMissesEveryKindOfDeadline) {
  ASSERT_OK_AND_ASSIGN(const Resident x, client_->Upload(std::vector{1}));
  Stall();
  const Client hasty = client_->With({.timeout = absl::Milliseconds(20)});
  EXPECT_THAT(hasty.Upload(std::vector{1}), StatusIs(kDeadlineExceeded));
  EXPECT_THAT(hasty.Download(x), StatusIs(kDeadlineExceeded));
  EXPECT_THAT(hasty.Describe(), StatusIs(kDeadlineExceeded));
  EXPECT_THAT(hasty.Allocate<int>(1), StatusIs(kDeadlineExceeded));
  EXPECT_THAT(Client::Connect({daemon_->address(), absl::Milliseconds(20)}),
              StatusIs(kDeadlineExceeded));
  Resume();
  EXPECT_THAT(client_->Compute<int>(x), IsOkAndHolds(ElementsAre(1)));
}

TEST_F(Connection, ALostDaemonFailsCallsInFlightAndLater) {
  const Array x(std::vector{2, 1});
  ASSERT_OK_AND_ASSIGN(client_, Client::Connect({daemon_->address(), absl::Milliseconds(500)}));
  ASSERT_OK(client_->Compute(Sort(x)));
  Stall();
  const auto lost = StatusIs(kUnavailable, HasSubstr("lost the daemon"));
  std::jthread waiting([&] { EXPECT_THAT(client_->Compute(Sort(x)), lost); });
  kill(daemon_->pid(), SIGKILL);
  waiting.join();
  EXPECT_THAT(client_->Compute(Sort(x)), lost);
  EXPECT_THAT(client_->Allocate<int>(1), lost);
  EXPECT_THAT(daemon_->Stop(), StatusIs(kInternal, HasSubstr("signal 9")));
}

TEST_F(Connection, AJobInFlightSurvivesADrainThoughItsResultNeedsFetching) {
  constexpr int64_t kLength = 1 << 21;
  Array x = Random(Type::kInt64, kLength);
  for (int i = 0; i < 20; ++i) x = Sort(x, {.descending = i % 2 == 0});
  std::atomic<bool> returned = false;
  const std::jthread caller([&] {
    Report report;
    EXPECT_OK(client_->With({.report = &report}).Compute(x).status());
    EXPECT_EQ(report.round_trips, 2);
    returned = true;
  });
  ASSERT_TRUE(Eventually([&] { return returned || State().jobs > 0; }));
  EXPECT_OK(daemon_->Stop(absl::Minutes(1)));
}

TEST(LocalDaemon, SaysWhyItDidNotStart) {
  EXPECT_THAT(LocalDaemon::Start({.program = "/nonexistent/warpmilld"}), StatusIs(kNotFound));
  EXPECT_THAT(LocalDaemon::Start({.flags = {"--no_such_flag"}}),
              StatusIs(kUnavailable, HasSubstr("no_such_flag")));
}

TEST(LocalDaemon, OutlivesTheThreadThatStartedItAndCleansUp) {
  absl::StatusOr<LocalDaemon> daemon;
  std::jthread([&] { daemon = LocalDaemon::Start({.flags = {"--devices=cpu"}}); }).join();
  ASSERT_OK(daemon);
  const std::string directory = daemon->address();
  EXPECT_OK(Client::Connect({.address = directory}));
  EXPECT_OK(daemon->Stop());
  daemon = absl::CancelledError();
  EXPECT_FALSE(std::filesystem::exists(directory));
}

TEST(LocalDaemon, DiesWithAKilledParentAndCleansUp) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto note = [](pid_t tester) {
    return absl::StrCat(testing::TempDir(), "warpmill-orphan-", tester);
  };
  const auto start_and_die = [&] {
    const LocalDaemon daemon = LocalDaemon::Start({.flags = {"--devices=cpu"}}).value();
    std::ofstream(note(getppid())) << daemon.pid() << ' ' << daemon.address();
    raise(SIGKILL);
  };
  EXPECT_EXIT(start_and_die(), testing::KilledBySignal(SIGKILL), "");
  pid_t pid = 0;
  std::string directory;
  ASSERT_TRUE(std::ifstream(note(getpid())) >> pid >> directory);
  EXPECT_TRUE(Eventually([&] { return StateOf(pid) == 'X' || StateOf(pid) == 'Z'; }));
  EXPECT_EQ(std::filesystem::remove_all(directory), 0);
  std::filesystem::remove(note(getpid()));
}

}  // namespace
}  // namespace warpmill
