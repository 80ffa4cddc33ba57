#pragma once

#include <future>
#include <memory>
#include <numeric>
#include <tuple>
#include <vector>

#include "server/engine/engine.h"
#include "tests/support/eventually.h"
#include "tests/support/memfd.h"
#include "tests/support/requests.h"
#include "tests/support/status.h"
#include "tests/unit/engine/rigged_device.h"

namespace warpmill::engine {

using absl::StatusCode;
using testing::HasSubstr;

inline constexpr size_t kMiB = 1 << 20;
inline constexpr int64_t kLength = kMiB / sizeof(int64_t);
inline constexpr int64_t kSumOfKeys = kLength * (kLength - 1) / 2;

inline Caller Impatient() { return {.deadline = Clock::now() + std::chrono::milliseconds(20)}; }

// By default one device has 3.5 MiB, of which the resident keys 0, 1, 2... take one.
class EngineTest : public testing::Test {
 protected:
  // A job that is stuck in its first launch.
  struct Held {
    absl::StatusOr<v1::RunReply> Finish() {
      release.set_value();
      return reply.get();
    }
    std::future<absl::StatusOr<v1::RunReply>> reply;
    std::promise<void> release;
  };

  explicit EngineTest(const Options& options = {}, size_t capacity = 7 * kMiB / 2,
                      size_t devices = 1)
      : device_(capacity), second_(capacity), engine_(Devices(devices), options) {
    // Protobuf sets up its descriptors on first use, under locks that ThreadSanitizer cannot see.
    // So a request is parsed, and the metrics' descriptor made, before any thread of a test.
    Growing();
    std::ignore = v1::Resources::descriptor();
  }

  std::vector<backend::Device*> Devices(size_t count) {
    std::vector<backend::Device*> devices = {&device_, &second_};
    devices.resize(count);
    return devices;
  }

  std::shared_ptr<Tenant> Enrol(std::string_view name, const Terms& terms = {}) {
    return engine_.tenants().Enrol(name, terms).value();
  }

  absl::StatusOr<v1::RunReply> Run(const v1::RunRequest& request, Caller caller = {}) {
    return engine_.Run(owner_, request, std::move(caller));
  }

  // A resident array of 0, 1, 2...
  uint64_t Count(int64_t length) {
    std::vector<int64_t> keys(length);
    std::iota(keys.begin(), keys.end(), 0);
    const uint64_t array = Allocate(length);
    CHECK_OK(engine_.Write(*workspace_, array, 0, std::as_bytes(std::span(keys))));
    return array;
  }

  ~EngineTest() override {
    workspace_.reset();
    const v1::DescribeReply left = engine_.Describe();
    EXPECT_THAT((std::vector{left.jobs(), left.regions(), left.workspaces()}), testing::Each(0));
    for (const auto& device : left.devices()) EXPECT_EQ(device.used_bytes(), 0);
    for (const auto& tenant : left.tenants()) EXPECT_EQ(tenant.used().device_bytes(), 0);
  }

  // `plan` may use the keys as "x".
  v1::RunRequest OnKeys(std::string_view plan, uint64_t job = 0) {
    return Parse(R"(workspace: "$0" job: $1 unfused: true
                    plan { steps { results: "x" input { resident: $2 } } $3 })",
                 workspace_->name(), job, keys_, plan);
  }

  // Two launches, and 1 MiB while it runs.
  v1::RunRequest MaxOfSums(uint64_t job = 0) {
    return OnKeys(R"(steps { results: "sums" scan { array: "x" operator: SUM } }
                     steps { results: "max" reduce { array: "sums" operator: MAX } }
                     outputs { array: "max" })",
                  job);
  }

  // One launch, which leaves 1 MiB resident.
  v1::RunRequest KeepSums() {
    return OnKeys(R"(steps { results: "sums" scan { array: "x" operator: SUM } }
                     outputs { array: "sums" place: RESIDENT })");
  }

  // A stage of one launch and 1 MiB, and then a stage of two launches and 2 MiB.
  v1::RunRequest Growing() {
    return OnKeys(
        R"(steps { results: "kept" select { values: "x" where { constant { bool: true } } } }
                     steps { results: "sums" scan { array: "kept" operator: SUM } }
                     steps { results: "max" reduce { array: "sums" operator: MAX } }
                     outputs { array: "max" })");
  }

  // Needs no workspace. One launch that holds `length` words, and one that reduces them.
  static v1::RunRequest Loose(int64_t length) {
    return Parse(R"(unfused: true plan {
        steps { results: "x" arange { stop { constant { int: $0 } } } }
        steps { results: "sum" reduce { array: "x" operator: SUM } }
        outputs { array: "sum" } })",
                 length);
  }

  std::future<absl::StatusOr<v1::RunReply>> Start(v1::RunRequest request,
                                                  const std::shared_ptr<Tenant>& tenant = nullptr) {
    return std::async(std::launch::async, [this, tenant, request = std::move(request)] {
      return engine_.Run(tenant ? tenant : owner_, request);
    });
  }

  Held StartAndHold(v1::RunRequest request, const std::shared_ptr<Tenant>& tenant = nullptr) {
    const int before = device_.launches;
    Held held = {.release = device_.HoldNextLaunch()};
    held.reply = Start(std::move(request), tenant);
    CHECK(Eventually([&] { return device_.launches > before; }));
    return held;
  }

  uint64_t Allocate(int64_t length) {
    return engine_.Allocate(*workspace_, v1::INT64, length).value().resident();
  }

  size_t used() { return device_.allocator().usage().used; }

  RiggedDevice device_;
  RiggedDevice second_;
  Engine engine_;
  const std::shared_ptr<Tenant> owner_ =
      Enrol("owner", {.standing = Terms::Standing::kOwner, .administrator = true});
  Engine::OwnedWorkspace workspace_ = engine_.OpenWorkspace(owner_).value();
  const uint64_t keys_ = Count(kLength);
};

MATCHER(GivesSumOfKeys, "") { return arg.ok() && Ints(arg->outputs(0)) == std::vector{kSumOfKeys}; }

}  // namespace warpmill::engine
