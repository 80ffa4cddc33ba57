// What the config file and the files that it names say, once they have proved right.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "server/engine/tenant.h"
#include "server/rpc/files.h"
#include "warpmill/v1/usage.pb.h"

namespace warpmill::rpc {

inline constexpr std::string_view kAnonymous = "anonymous";

// As it is made, it is that of a daemon with no config.
struct Policy {
  // PEM.
  struct Tls {
    std::string certificates;
    std::string key;
    std::string client_authorities;  // Empty if client certificates are not accepted.

    bool operator==(const Tls&) const = default;
  };

  // An error names the file, the line and the cause.
  static absl::StatusOr<Policy> Load(const std::filesystem::path& config, Files& files);

  bool accepts_certificates() const { return tls && !tls->client_authorities.empty(); }

  // The files that it came from, as Files::Pack() gives them. They hold secrets.
  std::string sources;

  std::optional<Tls> tls;
  v1::Resources default_quotas;
  v1::Resources anonymous_quotas;

  // The tenants that the config names. The rest of the tables hold those names.
  absl::flat_hash_map<std::string, engine::Terms> terms;
  absl::flat_hash_map<uid_t, std::string> by_uid;
  absl::flat_hash_map<std::string, std::string> by_certificate_name;
  absl::flat_hash_map<std::string, std::string> by_token_digest;
  absl::flat_hash_set<std::string> token_holders;
};

}  // namespace warpmill::rpc
