// Tenants, lanes, several devices and faults, through the engine.
#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <random>
#include <thread>

#include "tests/unit/engine/fixture.h"

namespace warpmill::engine {
namespace {

using testing::AllOf;
using testing::Not;

constexpr int64_t kLong = 4 * kLength;  // Not a short step.

auto Refused(const std::string& text) {
  return StatusIs(StatusCode::kResourceExhausted, HasSubstr(text));
}

MATCHER_P(SumsUpTo, length, "") {
  return arg.ok() && Ints(arg->outputs(0)) == std::vector<int64_t>{length * (length - 1) / 2};
}

class SharingTest : public EngineTest {
 protected:
  explicit SharingTest(const Options& options = {}) : EngineTest(options, 32 * kMiB) {}

  std::shared_ptr<Tenant> EnrolWith(std::string_view quotas) {
    return Enrol("guest", {.quotas = Parse<v1::Resources>(quotas)});
  }
};

TEST_F(SharingTest, DefaultQuotasFollowTheStanding) {
  const v1::Resources known = Enrol("known")->Describe().quotas();
  EXPECT_EQ(known.device_bytes(), 16 * kMiB);
  EXPECT_EQ(known.jobs(), Options().max_jobs / 4);
  const auto anonymous = Enrol("anonymous", {.standing = Terms::Standing::kAnonymous});
  EXPECT_EQ(anonymous->Describe().quotas().device_bytes(), 2 * kMiB);
  EXPECT_THAT(engine_.Run(anonymous, Loose(kLong)), Refused("tenant \"anonymous\" has 2097152"));
  EXPECT_THAT(Run(Loose(kLong)), SumsUpTo(kLong));
}

TEST_F(SharingTest, QuotasCountOverAllOfATenantsWorkspaces) {
  const auto guest = EnrolWith("workspaces: 2 device_bytes: 1048576 shared_bytes: 6000 regions: 2");
  const auto first = engine_.OpenWorkspace(guest).value();
  const auto second = engine_.OpenWorkspace(guest).value();
  EXPECT_THAT(engine_.OpenWorkspace(guest).status(), Refused("2 open workspaces of tenant"));

  EXPECT_OK(engine_.Allocate(*first, v1::INT64, kLength));
  EXPECT_THAT(engine_.Allocate(*second, v1::INT8, 1), Refused("resident arrays hold 1048576"));

  const Descriptor memfd = MakeMemfd(4096);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, engine_.Attach(*first, memfd.get()));
  EXPECT_THAT(engine_.Attach(*second, memfd.get()), Refused("bytes in shared regions of tenant"));
  EXPECT_OK(engine_.Attach(*workspace_, memfd.get())) << "others have their own quotas";
  first->Release(region);
  EXPECT_OK(engine_.Attach(*second, memfd.get()));
}

TEST_F(SharingTest, NewTermsTakeEffectAtOnce) {
  const auto guest = EnrolWith("jobs: 0");
  EXPECT_THAT(engine_.Run(guest, Loose(3)), Refused("jobs in flight of tenant"));
  guest->SetTerms({});
  EXPECT_THAT(engine_.Run(guest, Loose(3)), SumsUpTo(3));
}

TEST_F(SharingTest, TenantSeesAndReachesOnlyItsOwn) {
  const auto guest = Enrol("guest");
  EXPECT_THAT(engine_.Run(guest, MaxOfSums()), StatusIs(StatusCode::kNotFound));

  const v1::DescribeReply own = engine_.Describe(guest.get());
  ASSERT_EQ(own.tenants_size(), 1);
  EXPECT_EQ(own.tenants(0).name(), "guest");
  EXPECT_EQ(own.workspaces(), 0);
  EXPECT_EQ(own.devices(0).used_bytes() + own.devices(0).held_bytes(), 0);

  const v1::DescribeReply all = engine_.Describe(owner_.get());
  ASSERT_EQ(all.tenants_size(), 2);
  EXPECT_EQ(all.tenants(1).used().device_bytes(), kMiB);
  EXPECT_GT(all.tenants(1).device_nanos(), 0);
}

TEST_F(SharingTest, ShortJobsAndCopiesGoOnBesideALongKernel) {
  const uint64_t array = Allocate(kLong);
  Held held = StartAndHold(Loose(kLong), Enrol("guest"));
  EXPECT_THAT(Run(Loose(kLong), Impatient()), StatusIs(StatusCode::kDeadlineExceeded));
  EXPECT_THAT(Run(MaxOfSums()), GivesSumOfKeys());
  std::vector<std::byte> bytes(kLong * sizeof(int64_t));
  EXPECT_OK(engine_.Write(*workspace_, array, 0, bytes));
  EXPECT_OK(engine_.Read(*workspace_, array, 0, bytes));
  EXPECT_THAT(held.Finish(), SumsUpTo(kLong));
}

TEST_F(SharingTest, TenantAtItsMemoryQuotaHoldsUpNoOther) {
  const auto guest = EnrolWith("device_bytes: 1500000");
  Held held = StartAndHold(Loose(kLength), guest);
  auto waiting = Start(Loose(kLength), guest);
  ASSERT_TRUE(Eventually([&] { return engine_.jobs() == 2; }));
  EXPECT_THAT(Run(Loose(kLong)), SumsUpTo(kLong));
  EXPECT_EQ(guest->Describe().jobs_ended(), 0);
  EXPECT_THAT(held.Finish(), SumsUpTo(kLength));
  EXPECT_THAT(waiting.get(), SumsUpTo(kLength));
}

TEST_F(SharingTest, CompilesPastTheQuotaWait) {
  const auto guest = EnrolWith("compiles: 1");
  std::promise<void> release = device_.HoldNextCompile();
  auto compiling = Start(Loose(3), guest);
  ASSERT_TRUE(Eventually([&] { return guest->Describe().used().compiles() == 1; }));
  EXPECT_THAT(engine_.Run(guest, Loose(3)), SumsUpTo(3)) << "it has nothing to compile";
  device_.HoldNextCompile().set_value();
  EXPECT_THAT(engine_.Run(guest, Loose(3), Impatient()), StatusIs(StatusCode::kDeadlineExceeded));
  release.set_value();
  EXPECT_THAT(compiling.get(), SumsUpTo(3));
}

TEST_F(SharingTest, MetricsCountJobsAndKeepNamesAsText) {
  const auto odd = Enrol("a\"b\nc");
  EXPECT_OK(Run(KeepSums()));
  EXPECT_THAT(engine_.Run(odd, MaxOfSums()), StatusIs(StatusCode::kNotFound));
  EXPECT_THAT(
      prometheus::TextSerializer().Serialize(engine_.metrics()->Collect()),
      AllOf(HasSubstr("warpmill_jobs_total{operation=\"scan\"} 1\n"),
            HasSubstr("warpmill_job_errors_total{code=\"NOT_FOUND\",operation=\"plan\"} 1\n"),
            HasSubstr("warpmill_job_seconds_count{operation=\"scan\",phase=\"compute\"} 1\n"),
            HasSubstr("warpmill_tenant_jobs_total{tenant=\"a\\\"b\\nc\"} 1\n"),
            HasSubstr("used{resource=\"device_bytes\",tenant=\"owner\"} 2097152\n")));
}

class FewTenantsTest : public SharingTest {
 protected:
  FewTenantsTest() : SharingTest({.max_tenants = 2}) {}
};

TEST_F(FewTenantsTest, OnlyAnIdleTenantMakesRoomForAnother) {
  auto workspace = engine_.OpenWorkspace(Enrol("first")).value();
  EXPECT_THAT(engine_.tenants().Enrol("second", {}).status(), Refused("2 tenants"));
  workspace.reset();
  EXPECT_OK(engine_.tenants().Enrol("second", {}));
}

class TwoDevicesTest : public EngineTest {
 protected:
  TwoDevicesTest() : EngineTest({}, 8 * kMiB, 2) {}

  int DeviceOf(uint64_t array) {
    return workspace_->FindResident(array).value()->station().index();
  }

  // The sum of the keys, and where they or the start of another array are greatest.
  v1::RunRequest Beside(uint64_t other) {
    return OnKeys(absl::Substitute(R"(
        steps { results: "y" input { resident: $0 } }
        steps { results: "start" slice { array: "y" stop { length: "x" } } }
        steps { results: "most" map { call { function: MAXIMUM arguments { array: "x" }
                                                               arguments { array: "start" } } } }
        steps { results: "where" reduce { array: "most" operator: ARGMAX } }
        steps { results: "total" reduce { array: "x" operator: SUM } }
        outputs { array: "total" } outputs { array: "where" })",
                                   other));
  }
};

TEST_F(TwoDevicesTest, JobGoesToTheLessLoadedDeviceOrToItsInputs) {
  Held held = StartAndHold(MaxOfSums());
  EXPECT_THAT(Run(Loose(5)), SumsUpTo(5));
  EXPECT_EQ(second_.launches, 2);
  EXPECT_THAT(Run(MaxOfSums()), GivesSumOfKeys());
  EXPECT_EQ(second_.launches, 2);
  EXPECT_THAT(held.Finish(), GivesSumOfKeys());
}

TEST_F(TwoDevicesTest, WorkspacesArraysStayTogetherWhileTheyFit) {
  EXPECT_EQ(DeviceOf(Allocate(kLong)), DeviceOf(keys_));
  EXPECT_NE(DeviceOf(Allocate(kLong)), DeviceOf(keys_));
}

TEST_F(TwoDevicesTest, InputsThatAreElsewhereAreCopiedForTheJob) {
  Allocate(kLong);
  const uint64_t far = Count(kLong);
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, Run(Beside(far)));
  EXPECT_THAT(Ints(reply.outputs(0)), testing::ElementsAre(kSumOfKeys));
  EXPECT_THAT(Ints(reply.outputs(1)), testing::ElementsAre(kLength - 1));
  EXPECT_EQ(device_.launches, 0) << "most of the input is on the other";
  EXPECT_GE(reply.report().peak_bytes(), kMiB);
  EXPECT_EQ(second_.allocator().usage().used, 4 * kMiB);
}

TEST_F(TwoDevicesTest, JobLeavesADeviceThatCannotHoldIt) {
  Allocate(7 * kLength);
  EXPECT_THAT(Run(Growing()), GivesSumOfKeys());
  EXPECT_EQ(device_.launches, 0);
  EXPECT_THAT(Run(Loose(9 * kLength)), Refused("work on smaller pieces"));
}

TEST_F(TwoDevicesTest, TenantsJobsAreRightOrLateWhateverTheirDeadlines) {
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 6; ++seed) {
    threads.emplace_back([this, seed, tenant = Enrol(absl::StrCat(seed % 3))] {
      std::mt19937 random(seed);
      for (int i = 0; i < 40; ++i) {
        const auto length = static_cast<int64_t>(random() % (3 * kLength) >> random() % 3 * 8);
        const Caller caller = {Clock::now() + std::chrono::microseconds(random() % 5000)};
        EXPECT_THAT(engine_.Run(tenant, Loose(length), caller),
                    testing::AnyOf(SumsUpTo(length), StatusIs(StatusCode::kDeadlineExceeded)));
        if (i % 8 != 0) continue;
        EXPECT_THAT(engine_.Run(tenant, Loose(length)), SumsUpTo(length));
        tenant->SetTerms({.weight = 1.0 + i});
        EXPECT_THAT(engine_.metrics()->Collect(), Not(testing::IsEmpty()));
      }
    });
  }
}

// A base, so that it is there before the engine.
struct Alarm {
  std::promise<absl::Status> cause;
};

class FaultTest : private Alarm, public EngineTest {
 protected:
  explicit FaultTest(std::optional<Clock::duration> stuck_after = {})
      : EngineTest({.stuck_after = stuck_after,
                    .on_fault = [this](const absl::Status& status) { cause.set_value(status); }}) {}

  std::string AwaitCause() { return std::string(cause.get_future().get().message()); }
};

TEST_F(FaultTest, PoisonedDeviceIsReportedOnceAndEndsAllService) {
  device_.poisoned = true;
  EXPECT_THAT(Run(MaxOfSums()), StatusIs(StatusCode::kUnavailable));
  EXPECT_THAT(AwaitCause(), HasSubstr("rigged fault"));
  EXPECT_THAT(Run(MaxOfSums()), StatusIs(StatusCode::kUnavailable));
  EXPECT_THAT(engine_.Allocate(*workspace_, v1::INT8, 1), StatusIs(StatusCode::kUnavailable));
}

class StuckTest : public FaultTest {
 protected:
  StuckTest() : FaultTest(std::chrono::seconds(2)) {}
};

TEST_F(StuckTest, StepThatDoesNotEndIsReported) {
  Held held = StartAndHold(MaxOfSums());
  EXPECT_THAT(AwaitCause(), HasSubstr("stuck"));
  EXPECT_THAT(Run(MaxOfSums()), StatusIs(StatusCode::kUnavailable));
}

}  // namespace
}  // namespace warpmill::engine
