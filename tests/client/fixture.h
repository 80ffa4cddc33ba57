#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "tests/support/status.h"
#include "warpmill/client.h"
#include "warpmill/local_daemon.h"

namespace warpmill {

// For what another process or thread is about to bring about.
inline bool Eventually(absl::FunctionRef<bool()> holds) {
  const absl::Time limit = absl::Now() + absl::Seconds(30);
  while (!holds() && absl::Now() < limit) absl::SleepFor(absl::Milliseconds(2));
  return holds();
}

// WARPMILL_TEST_DEVICE, or else the CPU.
inline std::string TestDevice() {
  const char* device = std::getenv("WARPMILL_TEST_DEVICE");
  return device != nullptr && *device != '\0' ? device : "cpu";
}

// A daemon of its own on the test device, and a client of it.
class WithDaemon : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(daemon_, LocalDaemon::Start({.flags = {"--devices=" + TestDevice()}}));
    ASSERT_OK_AND_ASSIGN(client_, Connect());
  }

  absl::StatusOr<Client> Connect(std::optional<size_t> max_idle_bytes = {}) const {
    return Client::Connect({.address = daemon_->address(),
                            .max_idle_bytes = max_idle_bytes,
                            .use_environment = false});
  }

  DaemonState State() const { return client_->Describe().value(); }

  std::optional<LocalDaemon> daemon_;
  std::optional<Client> client_;
};

}  // namespace warpmill
