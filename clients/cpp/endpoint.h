#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "clients/cpp/credentials.h"
#include "warpmill/client.h"

namespace warpmill::internal {

// Where a client's daemon is and how to get in: its options, completed from the environment.
struct Endpoint {
  static absl::StatusOr<Endpoint> From(const ClientOptions& options);

  bool remote() const { return !host_and_port.empty(); }

  // One of these two is empty.
  std::string host_and_port;
  std::filesystem::path directory;
  bool default_directory = false;

  absl::Duration connect_timeout;
  std::shared_ptr<Token> token;  // May be null.
  TlsFiles tls;
  Setting server_name;
};

}  // namespace warpmill::internal
