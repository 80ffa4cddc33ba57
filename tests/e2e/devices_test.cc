// Several logical devices in one daemon.

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using testing::ElementsAre;

std::string TwoDevices() { return OnGpu() ? "--devices=cuda:0,cuda:0" : "--devices=cpu,cpu"; }

TEST(DevicesTest, CpuDevicesSplitTheDefaultMemory) {
  const auto describe = [](const char* devices) {
    return Connection(StartDaemon({devices}).address()).Describe();
  };
  const v1::DescribeReply one = describe("--devices=cpu");
  const v1::DescribeReply two = describe("--devices=cpu,cpu");
  ASSERT_EQ(two.devices_size(), 2);
  EXPECT_EQ(two.devices(0).capacity_bytes(), two.devices(1).capacity_bytes());
  EXPECT_NEAR(2.0 * two.devices(0).capacity_bytes() / one.devices(0).capacity_bytes(), 1, 0.05);
  EXPECT_EQ(two.tenants(0).quotas().shared_bytes() / 1024,
            one.tenants(0).quotas().shared_bytes() / 1024);
}

TEST(DevicesTest, ArraysSpillOverAndAJobFetchesThoseThatAreElsewhere) {
  constexpr int64_t kCapacity = 64 << 20;
  constexpr int64_t kLength = 1 << 20;
  const LocalDaemon daemon =
      StartDaemon({TwoDevices(), absl::StrCat("--memory_limit=", kCapacity)});
  const Connection connection(daemon.address());
  const auto used = [&] {
    const v1::DescribeReply now = connection.Describe();
    return std::vector{now.devices(0).used_bytes(), now.devices(1).used_bytes()};
  };
  {
    Session session(connection);
    const auto count_up = [&] {
      const v1::RunRequest request = Parse(R"(plan {
          steps { results: "x" arange { stop { constant { int: $0 } } } }
          outputs { array: "x" place: RESIDENT } })",
                                           kLength);
      return session.Run(request).value().outputs(0).resident();
    };
    const uint64_t first = count_up();
    const uint64_t filler = session.Allocate(kCapacity / 8 - kLength);
    const uint64_t second = count_up();
    session.Release(filler);
    ASSERT_THAT(used(), ElementsAre(8 * kLength, 8 * kLength));

    ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session.Run(Parse(R"(plan {
        steps { results: "a" input { resident: $0 } }
        steps { results: "b" input { resident: $1 } }
        steps { results: "both" map { call { function: ADD
                                             arguments { array: "a" } arguments { array: "b" } } } }
        steps { results: "sum" reduce { array: "both" operator: SUM } }
        outputs { array: "sum" } })",
                                                                     first, second)));
    EXPECT_THAT(Ints(reply.outputs(0)), ElementsAre(kLength * (kLength - 1)));
    EXPECT_THAT(used(), ElementsAre(8 * kLength, 8 * kLength));
  }
  EXPECT_TRUE(Eventually([&] { return connection.IsEmpty(); }));
}

TEST(DevicesTest, JobGoesToTheIdleDevice) {
  const LocalDaemon daemon = StartDaemon({TwoDevices()});
  const Connection connection(daemon.address());
  Session busy(connection);
  busy.SendRun(1, busy.LongJob());
  const auto used = [&](int device) { return connection.Describe().devices(device).used_bytes(); };
  const int idle = used(0) == 0 ? 0 : 1;
  ASSERT_TRUE(Eventually([&] { return used(1 - idle) > 8 * LongJobLength(); }));

  Session other(connection);
  ASSERT_OK(
      other.Run(Parse(R"(plan { steps { results: "x" arange { stop { constant { int: 32 } } } }
                                      outputs { array: "x" place: RESIDENT } })")));
  EXPECT_EQ(used(idle), 256);
}

}  // namespace
}  // namespace warpmill::e2e
