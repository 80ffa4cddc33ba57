// A daemon that loses a device replaces itself.

#include <csignal>
#include <filesystem>
#include <iostream>

#include "health.grpc.pb.h"
#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using grpc::health::v1::HealthCheckResponse;
using testing::HasSubstr;

constexpr StatusCode kUnavailable = StatusCode::kUnavailable;

// Whether the daemon comes to serve for the so-manyth time.
bool Restarts(const LocalDaemon& daemon, int starts = 2) {
  return Eventually([&] { return CountInLog(daemon, "] Serving ") == starts; }) &&
         BecomesReady(daemon.address());
}

// One launch that takes the CPU minutes.
v1::RunRequest StuckJob() {
  return Parse(R"(plan {
      steps { results: "x" arange { stop { constant { int: 68719476736 } } } }
      steps { results: "logs" map { call { function: LOG arguments { array: "x" } } } }
      steps { results: "exps" map { call { function: EXP arguments { array: "logs" } } } }
      steps { results: "sum" reduce { array: "exps" operator: SUM } }
      outputs { array: "sum" } })");
}

class RestartTest : public testing::Test {
 protected:
  LocalDaemon daemon_ = StartDaemon(
      {"--devices=cpu", "--stuck_after=500ms", "--health=127.0.0.1:0", "--metrics=127.0.0.1:0"});
  const Connection before_{daemon_.address()};
};

TEST_F(RestartTest, StuckJobFailsHealthAndTheDaemonComesBackAfresh) {
  const Connection probe = Connection::Plain(daemon_.HealthAddress().value());
  grpc::ClientContext context;
  const auto health = grpc::health::v1::Health::Stub(probe.channel()).Watch(&context, {});
  HealthCheckResponse state;
  ASSERT_TRUE(health->Read(&state));
  EXPECT_EQ(state.status(), HealthCheckResponse::SERVING);
  Session session(before_);
  const uint64_t array = session.Allocate(1);
  const uint64_t instance = before_.Describe().instance();

  EXPECT_THAT(before_.Run(StuckJob()), StatusIs(kUnavailable));
  ASSERT_TRUE(health->Read(&state));
  EXPECT_EQ(state.status(), HealthCheckResponse::NOT_SERVING);
  EXPECT_THAT(ToStatus(health->Finish()), StatusIs(kUnavailable));
  EXPECT_FALSE(session.Receive().ok());
  EXPECT_THAT(daemon_.Log(), HasSubstr("a step is stuck"));

  ASSERT_TRUE(Restarts(daemon_));
  const Connection after(daemon_.address());
  EXPECT_TRUE(after.Serves());
  EXPECT_NE(after.Describe().instance(), instance);
  EXPECT_THAT(after.Download(Parse<v1::DownloadRequest>("workspace: '$0' resident: $1",
                                                        session.name(), array)),
              StatusIs(StatusCode::kNotFound));
  EXPECT_TRUE(Eventually([&] { return absl::IsUnauthenticated(before_.Caller().status()); }));
  EXPECT_OK(daemon_.Stop());
}

TEST_F(RestartTest, KeepsItsNameArgumentsAndPortsAndLeaksNoDescriptor) {
  const auto facts = [&] {
    return std::vector{ReadProc(daemon_, "comm"), ReadProc(daemon_, "cmdline"),
                       daemon_.HealthAddress().value(), daemon_.MetricsAddress().value()};
  };
  const std::vector<std::string> first = facts();
  ASSERT_TRUE(before_.Serves());
  const int64_t descriptors = CountInProc(daemon_, "fd");
  for (const int starts : {2, 3}) {
    EXPECT_THAT(Scrape(daemon_), HasSubstr("200 OK"));  // Leaves its port in TIME_WAIT.
    EXPECT_THAT(Connection(daemon_.address()).Run(StuckJob()), StatusIs(kUnavailable));
    ASSERT_TRUE(Restarts(daemon_, starts));
    EXPECT_EQ(facts(), first);
    EXPECT_TRUE(Eventually([&] { return CountInProc(daemon_, "fd") <= descriptors; }));
  }
  EXPECT_THAT(Process(daemon_.address(), {"--devices=cpu"}).Complaint(),
              HasSubstr("another warpmilld"));
  ASSERT_EQ(kill(daemon_.pid(), SIGHUP), 0);
  EXPECT_TRUE(Eventually([&] { return !std::filesystem::exists(daemon_.address()); }));
}

TEST_F(RestartTest, SignalThatComesMeanwhileIsNotLost) {
  Session session(before_);
  session.SendRun(1, StuckJob());
  ASSERT_TRUE(Eventually([&] { return CountInLog(daemon_, "Restarting after") == 1; }));
  EXPECT_OK(daemon_.Stop(absl::Minutes(1)));
}

class RestartWithConfigTest : public testing::Test {
 protected:
  static constexpr char kToken[] = "the-token-of-physics";
  static constexpr char kTls[] = R"(tls { certificate_file: "tls.crt" key_file: "tls.key" })";

  static std::string Config(const std::string& tenant) {
    return absl::Substitute(R"($0 tenants { name: "$1" token_file: "token" })", kTls, tenant);
  }

  bool FaultAndRecover() {
    EXPECT_THAT(Connection(daemon_->address()).Run(StuckJob()), StatusIs(kUnavailable));
    return Restarts(*daemon_, ++starts_);
  }

  absl::StatusOr<std::string> RemoteCaller() {
    return Connection::Tls(daemon_->TcpAddress().value(), authority_, kToken).Caller();
  }

  const CertificateAuthority authority_;
  const KeyPair server_ = authority_.IssueServer();
  ConfiguredDaemon daemon_{{{"config", Config("first")},
                            {"token", kToken},
                            {"tls.crt", server_.certificate},
                            {"tls.key", server_.key}},
                           {"--devices=cpu", "--stuck_after=500ms", "--listen=127.0.0.1:0"}};
  int starts_ = 1;
};

TEST_F(RestartWithConfigTest, BrokenFilesLeaveTheLastGoodOnesInForce) {
  ASSERT_TRUE(daemon_.Change({{"config", Config("second")}}));
  ASSERT_FALSE(daemon_.Change({{"config", Config("third")}, {"tls.key", ""}}));
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(FaultAndRecover()) << daemon_->Log();
    EXPECT_THAT(RemoteCaller(), IsOkAndHolds("second"));
  }
  ASSERT_TRUE(daemon_.Change({{"tls.key", server_.key}}));
  EXPECT_THAT(RemoteCaller(), IsOkAndHolds("third"));
}

TEST_F(RestartWithConfigTest, ComesBackWithItsLastRemoteTenantShutOut) {
  ASSERT_TRUE(daemon_.Change({{"config", kTls}}));
  ASSERT_TRUE(FaultAndRecover()) << daemon_->Log();
  EXPECT_THAT(RemoteCaller(), StatusIs(StatusCode::kUnauthenticated));
}

// faulty_warpmilld does its harm on `signal`, and the daemon finds out at its next job.
void SabotageAndRecover(int signal, const std::string& flag, const std::string& cause) {
  if (!OnGpu()) GTEST_SKIP() << "Needs WARPMILL_TEST_DEVICE=cuda";
  LocalDaemon daemon = StartDaemon({flag}, "faulty_warpmilld");
  const Connection before(daemon.address());
  Session session(before);
  ASSERT_OK(session.Attach(MakeMemfd(1 << 20).get()));
  ASSERT_TRUE(before.Serves());  // Its kernel is loaded now, which a busy card could hold up.

  const absl::Time start = absl::Now();
  ASSERT_EQ(kill(daemon.pid(), signal), 0);
  ASSERT_TRUE(Eventually([&] { return CountInLog(daemon, "Sabotage: ") == 1; })) << daemon.Log();
  ASSERT_THAT(daemon.Log(), HasSubstr("Sabotage: OK"));
  EXPECT_THAT(before.Run(SmallJob(), absl::Minutes(1)), StatusIs(kUnavailable));

  ASSERT_TRUE(Restarts(daemon)) << daemon.Log();
  const Connection after(daemon.address());
  EXPECT_TRUE(after.Serves()) << daemon.Log();
  std::cout << "From the fault to the next right answer, with " << flag << ": "
            << absl::ToDoubleSeconds(absl::Now() - start) << " s\n";
  EXPECT_THAT(daemon.Log(), testing::ContainsRegex("Restarting after a fault: .*" + cause));
  EXPECT_FALSE(session.Receive().ok());
  EXPECT_OK(Session(after).Attach(MakeMemfd(1 << 20).get()));
  EXPECT_OK(daemon.Stop(absl::Minutes(1)));
}

TEST(GpuFaultTest, IllegalAccess) { SabotageAndRecover(SIGUSR1, "--stuck_after=60s", "illegal"); }

TEST(GpuFaultTest, KernelThatNeverEnds) {
  SabotageAndRecover(SIGUSR2, "--stuck_after=3s", "stuck");
}

}  // namespace
}  // namespace warpmill::e2e
