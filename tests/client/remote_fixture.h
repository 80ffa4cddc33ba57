#pragma once

#include <optional>
#include <string>

#include "tests/client/fixture.h"
#include "tests/support/site.h"

namespace warpmill {

// A daemon of its own that also listens with TLS, and has these tenants.
class WithSite : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(daemon_, Start());
    ASSERT_OK_AND_ASSIGN(tcp_, daemon_->TcpAddress());
  }

  absl::StatusOr<LocalDaemon> Start() const {
    return LocalDaemon::Start({.flags = site_.Flags(TestDevice())});
  }

  // With its token, by default over TLS.
  ClientOptions As(const std::string& tenant,
                   const std::optional<std::string>& address = {}) const {
    return Site::WithToken(site_.directory(), tenant, address.value_or(tcp_));
  }

  const Site site_{{{"physics", "weight: 2 quotas { jobs: 7 }"},
                    {"biology"},
                    {"frugal", "quotas { transfers: 1 }"}}};
  std::optional<LocalDaemon> daemon_;
  std::string tcp_;
};

}  // namespace warpmill
