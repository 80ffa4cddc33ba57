// Starting, being watched, and stopping.

#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/address.h"
#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class LifecycleTest : public testing::Test {
 protected:
  void BeginDrain(int signal = SIGTERM) const {
    ASSERT_EQ(kill(daemon_.pid(), signal), 0);
    ASSERT_TRUE(Eventually([&] { return !connection_.Healthy().value(); }));
  }

  // As LocalDaemon::Stop(), but with no signal of its own.
  absl::Status AwaitExit() {
    EXPECT_TRUE(Eventually([&] {
      siginfo_t info{};
      return waitid(P_PID, daemon_.pid(), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
             info.si_pid != 0;
    }));
    return daemon_.Stop();
  }

  // So long that a daemon which waits for it is killed, and its test fails.
  LocalDaemon daemon_ = StartDaemon({"--drain_timeout=1h"});
  const fs::path directory_ = daemon_.address();
  const Connection connection_{directory_};
};

TEST_F(LifecycleTest, AnswersHealthAndReflection) {
  EXPECT_THAT(connection_.Healthy(), IsOkAndHolds(true));
  const std::string reflect = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
  const std::string list_services = "\x3a\x01*";
  const std::string describe_health = "\x22\x15grpc.health.v1.Health";
  EXPECT_THAT(connection_.CallRaw(reflect, list_services),
              IsOkAndHolds(HasSubstr("warpmill.v1.Warpmill")));
  EXPECT_THAT(connection_.CallRaw(reflect, describe_health),
              IsOkAndHolds(HasSubstr("NOT_SERVING")));
}

TEST_F(LifecycleTest, IdleClientsDoNotHoldUpAQuietExit) {
  Session idle(connection_);
  idle.Allocate(100);
  const RegionLink silent(directory_);
  EXPECT_OK(daemon_.Stop());
  EXPECT_FALSE(idle.Receive().ok());
  EXPECT_EQ(std::ranges::count(daemon_.Log(), '\n'), 2) << daemon_.Log();
  EXPECT_FALSE(fs::exists(directory_ / kGrpcSocket));
  EXPECT_FALSE(fs::exists(directory_ / kRegionsSocket));
}

TEST_F(LifecycleTest, DrainRefusesNewWorkAndStillHearsCancel) {
  Session session(connection_);
  v1::RunRequest endless = session.LongJob();
  endless.set_job(5);
  session.SendRun(1, endless);
  session.Release(0);  // Requests are taken in order, so now the job is in.
  BeginDrain(SIGINT);

  EXPECT_THAT(connection_.Run({}), StatusIs(StatusCode::kUnavailable));
  EXPECT_THAT(session.Run({}), StatusIs(StatusCode::kUnavailable));
  EXPECT_THAT(session.Attach(MakeMemfd(4096).get()), StatusIs(StatusCode::kUnavailable));
  EXPECT_THAT(daemon_.Log(), HasSubstr("Stopping on SIGINT"));
  EXPECT_THAT(Process(directory_, {"--probe"}).Complaint(), HasSubstr("is stopping"));
  session.Send(Parse<v1::WorkspaceRequest>("cancel { job: 5 }"));
  EXPECT_THAT((std::array{CodeOf(session.Receive().value()), CodeOf(session.Receive().value())}),
              testing::UnorderedElementsAre(StatusCode::kOk, StatusCode::kCancelled));
  EXPECT_OK(AwaitExit());
}

TEST_F(LifecycleTest, SecondSignalEndsADrain) {
  Session session(connection_);
  session.SendRun(1, session.LongJob());
  session.Release(0);
  BeginDrain();
  EXPECT_THAT(daemon_.Stop(), Fails(StatusCode::kInternal, "exited with status 1"));
  EXPECT_THAT(daemon_.Log(), HasSubstr("second signal"));
  EXPECT_FALSE(fs::exists(directory_ / kGrpcSocket));
}

TEST_F(LifecycleTest, DrainWaitsForAResultToBeFetched) {
  constexpr int64_t kLength = 200'000;  // Too long for a reply.
  const SharedWords shared(kLength);
  Session session(connection_);
  const v1::RunRequest count = Parse(R"(plan {
      steps { results: "x" arange { stop { constant { int: $0 } } } }
      outputs { array: "x" } })",
                                     kLength);
  const uint64_t stray = session.Run(count).value().outputs(0).resident();
  BeginDrain();

  EXPECT_THAT(session.Run(count), StatusIs(StatusCode::kUnavailable));
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session.Attach(shared.descriptor()));
  EXPECT_OK(session.Run(Parse(R"(plan {
      steps { results: "x" input { resident: $0 } }
      outputs { array: "x" destination { region: $1 size: $2 } } })",
                              stray, region, 8 * kLength)));
  EXPECT_EQ(shared.words().back(), kLength - 1);
  EXPECT_TRUE(std::ranges::equal(session.Download(stray), shared.words()));
  session.Release(stray);
  EXPECT_OK(AwaitExit());
}

TEST_F(LifecycleTest, DrainLetsARunningJobFinish) {
  Session session(connection_);
  session.SendRun(1, session.LongJob(/*sorts=*/40));
  session.Send(Parse<v1::WorkspaceRequest>("release {}"));
  v1::WorkspaceReply reply = session.Receive().value();  // Either reply shows that the job is in.
  EXPECT_OK(daemon_.Stop(absl::Minutes(1)));
  if (reply.tag() != 1) reply = session.Receive().value();
  EXPECT_TRUE(reply.has_ran()) << reply.error().message();
}

TEST(DrainTimeoutTest, StopsALongJobAndSaysSo) {
  LocalDaemon daemon = StartDaemon({"--drain_timeout=10ms"});
  const Connection connection(daemon.address());
  Session session(connection);
  session.SendRun(1, session.LongJob());
  session.Release(0);
  EXPECT_OK(daemon.Stop());
  ASSERT_OK_AND_ASSIGN(const v1::WorkspaceReply reply, session.Receive());
  EXPECT_EQ(CodeOf(reply), StatusCode::kUnavailable);
  EXPECT_THAT(daemon.Log(), HasSubstr("requests cut short: "));
}

TEST_F(LifecycleTest, SecondDaemonIsRefused) {
  EXPECT_THAT(Process(directory_).Complaint(), HasSubstr("another warpmilld is serving"));
  EXPECT_TRUE(Connection(directory_).Serves());
}

TEST_F(LifecycleTest, RestartReplacesTheSocketsOfAKilledDaemon) {
  Session before(connection_);
  const uint64_t handle = before.Allocate(1);
  ASSERT_EQ(kill(daemon_.pid(), SIGKILL), 0);
  EXPECT_FALSE(daemon_.Stop().ok());
  ASSERT_TRUE(fs::exists(directory_ / kGrpcSocket));

  const Process restarted(directory_);
  ASSERT_TRUE(BecomesReady(directory_));
  EXPECT_TRUE(Eventually([&] { return absl::IsUnauthenticated(connection_.Caller().status()); }));
  const Connection again(directory_);
  Session after(again);
  after.Allocate(1);
  EXPECT_OK(after.Attach(MakeMemfd(4096).get()));
  for (const std::string& workspace : {before.name(), after.name()}) {
    EXPECT_THAT(again.Download(
                    Parse<v1::DownloadRequest>("workspace: '$0' resident: $1", workspace, handle)),
                StatusIs(StatusCode::kNotFound));
  }
}

TEST_F(LifecycleTest, NewDirectoryAndItsSocketsArePrivate) {
  const fs::path fresh = directory_ / "a/b %41?#";
  const Process process(fresh);
  ASSERT_TRUE(BecomesReady(fresh));
  EXPECT_TRUE(Connection(fresh).Serves());
  for (const fs::path& path : {fresh, fresh / kGrpcSocket, fresh / kRegionsSocket}) {
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all) << path;
  }
}

TEST_F(LifecycleTest, RefusesToStartOnBadFlags) {
  const fs::path open = directory_ / "open";
  fs::create_directory(open);
  fs::permissions(open, fs::perms::all);
  EXPECT_THAT(Process(open).Complaint(), HasSubstr("others can write"));

  if (chown(open.c_str(), geteuid() + 1, getegid()) == 0) {  // Only root can give it away.
    EXPECT_THAT(Process(open).Complaint(), HasSubstr("belongs to another user"));
  }
  EXPECT_THAT(Process(directory_ / std::string(90, 'x')).Complaint(), HasSubstr("too long"));

  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"--devices=tpu"}, "--devices"},
      {{"--devices=cpu,"}, "--devices"},
      {{"--devices=cpu,cuda:0"}, "on GPUs or on the CPU"},
      {{"--devices=cuda:999"}, "Cannot start"},
      {{"--devices=cpu", "--memory_limit=1000000000000000"}, "--memory_limit is"},
      {{"--devices=cpu", "--shared_limit=1000000000000000"}, "--shared_limit is"},
      {{"--devices=cpu", "--stuck_after=-1s"}, "--stuck_after is"},
      {{"--socket_group=no such group"}, "--socket_group"},
      {{"--metrics=7000"}, "HOST:PORT"},
      {{"--health=127.0.0.1:65536"}, "HOST:PORT"},
      {{"--listen=127.0.0.1:0"}, "--listen needs TLS"},
      {{"--config=" + (directory_ / "absent").native()}, "cannot read"},
  };
  for (const auto& [flags, cause] : cases) {
    EXPECT_THAT(Process(directory_ / "a", flags).Complaint(), HasSubstr(cause));
  }
}

TEST_F(LifecycleTest, ProbeTellsWhetherADaemonServes) {
  EXPECT_EQ(Process(directory_, {"--probe"}).AwaitStatus(), 0);
  EXPECT_OK(daemon_.Stop());
  EXPECT_THAT(Process(directory_, {"--probe"}).Complaint(), HasSubstr("no daemon answers"));
}

TEST_F(LifecycleTest, TellsSystemdWhenItIsReady) {
  const fs::path path = directory_ / "notify";
  const Descriptor systemd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address = {.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(systemd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  setenv("NOTIFY_SOCKET", path.c_str(), /*overwrite=*/1);
  const Process process(directory_ / "a");
  unsetenv("NOTIFY_SOCKET");

  std::array<char, 64> state{};
  ASSERT_TRUE(Eventually(
      [&] { return recv(systemd.get(), state.data(), state.size() - 1, MSG_DONTWAIT) > 0; }));
  EXPECT_STREQ(state.data(), "READY=1");
  EXPECT_TRUE(Connection(directory_ / "a").Serves());
}

}  // namespace
}  // namespace warpmill::e2e
