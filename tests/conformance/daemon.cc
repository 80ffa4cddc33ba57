#include "tests/conformance/daemon.h"

#include <cstdlib>
#include <optional>
#include <string>

#include "absl/strings/str_split.h"
#include "tests/support/status.h"
#include "warpmill/local_daemon.h"

namespace warpmill::conformance {
namespace {

std::string Variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string Device() { return Variable("WARPMILL_TEST_DEVICE", "cpu"); }

struct Environment : testing::Environment {
  void SetUp() override {
    ASSERT_THAT(Device(), testing::AnyOf("cpu", "cuda")) << "in WARPMILL_TEST_DEVICE";
    address = Variable("WARPMILL_TEST_ADDRESS");
    if (address.empty()) {
      LocalDaemonOptions options{.show_log = true};
      options.flags = absl::StrSplit(Variable("WARPMILL_TEST_FLAGS"), ' ', absl::SkipEmpty());
      options.flags.push_back("--devices=" + Device());
      ASSERT_OK_AND_ASSIGN(daemon, LocalDaemon::Start(options));
      address = daemon->address();
    }
    ASSERT_OK_AND_ASSIGN(client, NewClient());
  }

  void TearDown() override {
    client.reset();
    if (daemon) {
      EXPECT_OK(daemon->Stop());
    }
    daemon.reset();
  }

  std::string address;
  std::optional<LocalDaemon> daemon;
  std::optional<Client> client;
};

const auto* const kEnvironment =
    static_cast<Environment*>(testing::AddGlobalTestEnvironment(new Environment));

}  // namespace

bool OnGpu() { return Device() == "cuda"; }

const Client& TheClient() { return *kEnvironment->client; }

absl::StatusOr<Client> NewClient() {
  // Many shards may share one daemon, and its limit on shared memory.
  return Client::Connect(
      {.address = kEnvironment->address, .max_idle_bytes = 512 << 20, .use_environment = false});
}

void ExpectRightDevice(const Report& report) {
  EXPECT_THAT(report.device, testing::StartsWith(Device()));
}

}  // namespace warpmill::conformance
