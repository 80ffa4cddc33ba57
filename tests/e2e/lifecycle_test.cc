// Starting, being watched, and stopping.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/address.h"
#include "clients/cpp/child_process.h"
#include "clients/cpp/sockets.h"
#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// HealthCheckResponse, serialised.
constexpr std::string_view kServing = "\x08\x01";
constexpr std::string_view kNotServing = "\x08\x02";

std::string Health(const Connection& connection) {
  return connection.CallRaw("/grpc.health.v1.Health/Check", "").value();
}

// A warpmilld on a socket directory of the test's choosing.
class Process {
 public:
  explicit Process(const fs::path& directory, const std::string& flag = "--warm_up=false")
      : child_(internal::ChildProcess::Start(
                   {fs::read_symlink("/proc/self/exe").replace_filename("warpmilld"),
                    "--socket_dir=" + directory.string(), DeviceFlag(), flag},
                   log_.get())
                   .value()) {}

  // The log of a daemon that must exit by itself, with status 1.
  std::string Complaint() const {
    const auto exit = child_->WaitFor(absl::Minutes(1));
    EXPECT_TRUE(exit && !exit->signalled && exit->code == 1);
    std::ifstream log(absl::StrCat("/proc/self/fd/", log_.get()));
    return {std::istreambuf_iterator<char>(log), {}};
  }

 private:
  const Descriptor log_ = MakeMemfd(0);
  const std::unique_ptr<internal::ChildProcess> child_;
};

bool BecomesReady(const fs::path& directory) {
  return Eventually([&] { return internal::Probe(directory).ok(); });
}

class LifecycleTest : public testing::Test {
 protected:
  void BeginDrain(int signal = SIGTERM) const {
    ASSERT_EQ(kill(daemon_.pid(), signal), 0);
    ASSERT_TRUE(Eventually([&] { return Health(connection_) == kNotServing; }));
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
  EXPECT_EQ(Health(connection_), kServing);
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
  EXPECT_TRUE(Eventually([&] { return connection_.Serves(); }));
  Session after(connection_);
  after.Allocate(1);
  EXPECT_OK(after.Attach(MakeMemfd(4096).get()));
  for (const std::string& workspace : {before.name(), after.name()}) {
    EXPECT_THAT(connection_.Download(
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
  EXPECT_THAT(Process(directory_ / "a", "--devices=tpu").Complaint(), HasSubstr("--devices"));
  EXPECT_THAT(Process(directory_ / "a", "--devices=cuda:999").Complaint(),
              HasSubstr("Cannot start"));
}

}  // namespace
}  // namespace warpmill::e2e
