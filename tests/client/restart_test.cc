// A client that outlives its daemon, and a job that does not outlive its caller's interest.
#include <signal.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "clients/cpp/child_process.h"
#include "tests/client/fixture.h"
#include "tests/support/site.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kLength = 50'000;  // Too many to travel inline.

// Takes many steps, and far longer than a test waits.
Array Endless() {
  Array x = Random(Type::kInt64, TestDevice() == "cpu" ? 1 << 21 : 1 << 26);
  for (int i = 0; i < 500; ++i) x = Sort(x ^ (x << 7));
  return Slice(x, {.stop = kLength});
}

// A daemon that can be killed, and started again at the same address.
class Restart : public testing::Test {
 protected:
  void SetUp() override { Start(); }

  void Start(const std::vector<std::string>& flags = {}) {
    const auto program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("warpmilld");
    const Descriptor log(memfd_create("log", MFD_CLOEXEC));
    std::vector<std::string> command = {program, "--devices=" + TestDevice(),
                                        "--socket_dir=" + sockets_};
    command.insert(command.end(), flags.begin(), flags.end());
    ASSERT_OK_AND_ASSIGN(daemon_, internal::ChildProcess::Start(command, log.get()));
    ASSERT_TRUE(Eventually([&] { return Client::Connect({.address = sockets_}).ok(); }));
  }

  void Kill() {
    kill(daemon_->pid(), SIGKILL);
    daemon_.reset();
  }

  // A call that starts before the client has noticed the loss fails as one in flight does.
  static void AwaitRecovery(const Client& client) {
    if (const absl::Status first = client.Compute(Output(Arange(1), Place::kInline)).status();
        !first.ok()) {
      EXPECT_THAT(first, StatusIs(kUnavailable));
      EXPECT_OK(client.Describe());
    }
  }

  static bool Working(const Client& client) {
    return Eventually([&] { return client.Describe().value().jobs > 0; });
  }

  const Site site_{std::vector<Site::Tenant>()};
  const std::string sockets_ = site_.directory() / "sockets";
  std::unique_ptr<internal::ChildProcess> daemon_;
};

TEST_F(Restart, SharedMemoryLivesOnAndResidentArraysDoNot) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({.address = sockets_}));
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> ones, client.Allocate<int64_t>(kLength));
  ASSERT_OK_AND_ASSIGN(const Buffer<int64_t> unused, client.Allocate<int64_t>(4 << 20));
  std::ranges::fill(ones, 1);
  ASSERT_OK_AND_ASSIGN(const auto counts, client.Compute<int64_t>(CumulativeSum(Array(ones))));
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK_AND_ASSIGN(const Resident resident, client.Persist(Array(ones)));
    const DaemonState before = client.Describe().value();
    Kill();
    Start();
    AwaitRecovery(client);
    EXPECT_THAT(client.Compute<int64_t>(Max(Array(counts) + Array(ones))),
                IsOkAndHolds(ElementsAre(kLength + 1)));
    EXPECT_OK(client.Compute(Into(Fill(1, kLength), ones)));
    const auto lost = StatusIs(kNotFound, HasSubstr("lost in a restart"));
    EXPECT_THAT(client.Compute(resident + 1).status(), lost);
    EXPECT_THAT(client.Download(resident).status(), lost);

    const DaemonState after = client.Describe().value();
    EXPECT_NE(after.instance, before.instance);
    EXPECT_EQ(after.caller, before.caller);
    EXPECT_LT(after.region_bytes, unused.bytes().size());
  }
}

TEST_F(Restart, ASmallJobDoesNotNeedTheLargeRegionsOfBefore) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({.address = sockets_}));
  ASSERT_OK(client.Allocate<uint8_t>(32 << 20));
  ASSERT_OK_AND_ASSIGN(const Buffer<uint8_t> anchor, client.Allocate<uint8_t>(1));
  ASSERT_OK(client.Allocate<uint8_t>(48 << 20));  // One region is now in use, and one idle.
  Kill();
  Start({"--shared_limit=16000000"});
  AwaitRecovery(client);
  EXPECT_OK(client.Compute(Arange(kLength)));
}

TEST_F(Restart, IdleRegionsMakeWayForAnEarlierBuffer) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({.address = sockets_}));
  ASSERT_OK_AND_ASSIGN(const Buffer<uint8_t> ones, client.Allocate<uint8_t>(16 << 20));
  std::ranges::fill(ones, 1);
  Kill();
  Start({"--shared_limit=25000000"});
  AwaitRecovery(client);
  ASSERT_OK(client.Allocate<uint8_t>(16 << 20));
  EXPECT_THAT(client.Compute<uint8_t>(Max(Array(ones))), IsOkAndHolds(ElementsAre(1)));
}

TEST_F(Restart, ACallWaitsForTheDaemonOnlySoLong) {
  ASSERT_OK_AND_ASSIGN(const Client patient, Client::Connect({sockets_, absl::Minutes(1)}));
  ASSERT_OK_AND_ASSIGN(const Client brisk, Client::Connect({sockets_, absl::Seconds(1)}));
  Kill();
  EXPECT_THAT(brisk.Describe().status(), StatusIs(kUnavailable));
  EXPECT_THAT(brisk.Describe().status(), StatusIs(kUnavailable, HasSubstr("not back after 1s")));
  EXPECT_THAT(patient.With({.timeout = absl::Milliseconds(20)}).Describe().status(),
              StatusIs(kDeadlineExceeded, HasSubstr("no daemon listens")));

  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { EXPECT_OK(patient.Compute(Arange(kLength))); });
  }
  Start();
  callers.clear();
  EXPECT_OK(brisk.Describe());
  EXPECT_TRUE(Eventually([&] { return patient.Describe().value().workspaces == 2; }));
}

TEST_F(Restart, WhatALostJobCouldWriteIsNeverReused) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({sockets_, absl::Minutes(1)}));
  // It keeps the region mapped, of which the job is lent the rest.
  ASSERT_OK_AND_ASSIGN(const Buffer<uint8_t> anchor, client.Allocate<uint8_t>(1));
  const int64_t region_bytes = client.Describe().value().region_bytes;
  auto lost = std::async(std::launch::async, [&] { return client.Compute(Endless()).status(); });
  ASSERT_TRUE(Working(client));
  Kill();
  EXPECT_THAT(lost.get(), StatusIs(kUnavailable, HasSubstr("lost the daemon")));
  Start();
  ASSERT_OK_AND_ASSIGN(const Buffer<uint8_t> next, client.Allocate<uint8_t>(1));
  EXPECT_TRUE(next.data() < anchor.data() || next.data() >= anchor.data() + region_bytes);
  anchor[0] = 9;
  EXPECT_THAT(client.Compute<uint8_t>(Array(anchor)), IsOkAndHolds(ElementsAre(9)));
}

TEST_F(Restart, ThreadsGetRightAnswersOrNoneThroughRestarts) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect({sockets_, absl::Minutes(1)}));
  std::atomic<int> answers = 0;
  const auto keep_calling = [&](const std::stop_token& stop, int64_t value) {
    const Array input(std::vector<int64_t>(kLength, value));
    while (!stop.stop_requested()) {
      const auto doubled = client.Compute<int64_t>(input * 2);
      if (absl::IsUnavailable(doubled.status())) continue;
      ASSERT_OK(doubled);
      ASSERT_EQ(std::ranges::count(*doubled, 2 * value), kLength);
      ++answers;
    }
  };
  std::vector<std::jthread> callers;
  for (int64_t value = 1; value <= 4; ++value) callers.emplace_back(keep_calling, value);
  for (int round = 0; round < 4; ++round) {
    if (round > 0) {
      Kill();
      Start();
    }
    EXPECT_TRUE(Eventually([&, goal = answers + 20] { return answers >= goal; }));
  }
}

TEST(RestartInPlace, LocalAndRemoteClientsComeBack) {
  const Site site({Site::Tenant{"physics"}});
  LocalDaemonOptions options{.flags = site.Flags("cpu")};
  options.flags.emplace_back("--stuck_after=300ms");
  ASSERT_OK_AND_ASSIGN(const LocalDaemon daemon, LocalDaemon::Start(options));
  ASSERT_OK_AND_ASSIGN(const std::string tcp, daemon.TcpAddress());
  // One step that computes for minutes, in no memory.
  const Array stuck = Sum(Exp(Random(Type::kFloat64, int64_t{1} << 36)));
  for (const std::string& address : {daemon.address(), tcp}) {
    ClientOptions physics = Site::WithToken(site.directory(), "physics", address);
    physics.connect_timeout = absl::Minutes(1);
    ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(physics));
    ASSERT_OK_AND_ASSIGN(const Buffer<double> total, client.Allocate<double>(1));
    ASSERT_OK_AND_ASSIGN(const Resident resident, client.Upload(std::vector{1, 2}));
    EXPECT_THAT(client.Compute(Into(stuck, total)).status(), StatusIs(kUnavailable));
    total[0] = 4;
    EXPECT_THAT(client.Compute<double>(Array(total) + 1), IsOkAndHolds(ElementsAre(5)));
    EXPECT_THAT(client.Compute(resident).status(), StatusIs(kNotFound, HasSubstr("restart")));
  }
}

using Stopping = WithDaemon;

TEST_F(Stopping, EndsAJobAtItsNextStep) {
  const std::stop_source source;
  const Client client = client_->With({.stop = source.get_token()});
  EXPECT_OK(client.Compute(Arange(3)));
  auto job = std::async(std::launch::async, [&] { return client.Compute(Endless()).status(); });
  ASSERT_TRUE(Eventually([&] { return State().jobs > 0; }));
  source.request_stop();
  EXPECT_THAT(job.get(), StatusIs(kCancelled));
  EXPECT_THAT(client.Compute(Arange(3)).status(), StatusIs(kCancelled));
  EXPECT_OK(client_->Compute(Arange(3)));
}

}  // namespace
}  // namespace warpmill
