// What an operator sees: metrics, the health port and the log.

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using testing::HasSubstr;

TEST(MetricsTest, CountJobsAndShowWhatIsHeld) {
  const LocalDaemon daemon = StartDaemon({"--metrics=127.0.0.1:0"});
  const Connection connection(daemon.address());
  Session session(connection);
  session.Allocate(1024);
  ASSERT_OK(session.Attach(MakeMemfd(4096).get()));
  ASSERT_TRUE(connection.Serves());
  ASSERT_FALSE(connection.Run(Parse(R"(plan { steps { scan { array: "absent" } } })")).ok());

  const std::string metrics = Scrape(daemon);
  EXPECT_THAT(metrics, HasSubstr("200 OK"));
  for (const char* line : {
           R"(warpmill_jobs_total{operation="scan"} 2)",
           R"(warpmill_job_errors_total{code="INVALID_ARGUMENT",operation="scan"} 1)",
           R"(warpmill_job_seconds_count{operation="scan",phase="compute"} 1)",
           R"(warpmill_tenant_jobs_total{tenant="uid:$0"} 2)",
           R"(warpmill_tenant_used{resource="device_bytes",tenant="uid:$0"} 8192)",
           R"(warpmill_tenant_quota{resource="jobs",tenant="uid:$0"} 1024)",
           R"(warpmill_device_memory_bytes{device="0",state="used"} 8192)",
           "warpmill_jobs 0",
           "warpmill_workspaces 1",
           "warpmill_regions 1",
           "warpmill_region_bytes 4096",
       }) {
    EXPECT_THAT(metrics, HasSubstr(absl::StrCat("\n", absl::Substitute(line, geteuid()), "\n")));
  }
  for (const char* name :
       {"compiles_total ", "tenant_device_seconds_total{", "kernel_cache_kernels{",
        "kernel_cache_loads_total{", "start_time_seconds "}) {
    EXPECT_THAT(metrics, HasSubstr(absl::StrCat("\nwarpmill_", name)));
  }
}

TEST(HealthPortTest, ServesHealthAloneAndFailsInADrain) {
  const LocalDaemon daemon = StartDaemon({"--health=127.0.0.1:0", "--drain_timeout=1h"});
  const Connection probe = Connection::Plain(daemon.HealthAddress().value());
  EXPECT_THAT(probe.Healthy(), IsOkAndHolds(true));
  EXPECT_THAT(probe.Caller(), StatusIs(StatusCode::kUnimplemented));
  EXPECT_THAT(probe.CallRaw("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", ""),
              StatusIs(StatusCode::kUnimplemented));

  const Connection connection(daemon.address());
  Session session(connection);
  session.SendRun(1, session.LongJob());
  session.Release(0);
  ASSERT_EQ(kill(daemon.pid(), SIGTERM), 0);
  EXPECT_TRUE(Eventually([&] { return !probe.Healthy().value(); }));
}

TEST(LogTest, HasOneLineForEachFailedJob) {
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/1);  // Users set it to quieten their clients.
  const LocalDaemon daemon = StartDaemon();
  unsetenv("GRPC_VERBOSITY");
  const Connection connection(daemon.address());
  Session session(connection);
  const int lines = CountInLog(daemon, "\n");
  EXPECT_TRUE(connection.Serves());
  const v1::RunRequest wrong = Parse(R"(plan { steps { scan { array: "two\nlines" } } })");
  EXPECT_FALSE(connection.Run(wrong).ok());
  EXPECT_FALSE(session.Run(wrong).ok());
  EXPECT_EQ(CountInLog(daemon, "\n"), lines + 2) << daemon.Log();
  EXPECT_EQ(CountInLog(daemon,
                       absl::Substitute("scan for tenant \"uid:$0\": INVALID_ARGUMENT", geteuid())),
            2);
}

}  // namespace
}  // namespace warpmill::e2e
