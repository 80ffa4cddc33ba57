// What an operator prepares for a daemon that several tenants share.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/certificates.h"
#include "warpmill/client.h"

namespace warpmill {

// A private directory, for as long as the object lives, with a config and all that it names. Each
// tenant has a token in NAME.token, and a certificate in NAME.crt and NAME.key.
class Site {
 public:
  struct Tenant {
    std::string name;
    std::string terms = {};  // More fields of its entry in the config, such as "weight: 2".
  };

  explicit Site(const std::vector<Tenant>& tenants);
  Site(const Site&) = delete;
  ~Site();

  const std::filesystem::path& directory() const { return directory_; }
  const CertificateAuthority& authority() const { return authority_; }

  // Replaces a file in one step, and gives its path.
  std::string Write(std::string_view name, std::string_view contents) const;

  // For a daemon with this config, which also listens on `listen`.
  std::vector<std::string> Flags(std::string_view devices,
                                 std::string_view listen = "127.0.0.1:0") const;

  // For a client of the site in `directory`, which may be another process.
  static ClientOptions WithToken(const std::filesystem::path& directory, const std::string& tenant,
                                 const std::string& address);
  static ClientOptions WithCertificate(const std::filesystem::path& directory,
                                       const std::string& tenant, const std::string& address);

 private:
  const CertificateAuthority authority_;
  std::filesystem::path directory_;
};

// A secret that is good for a token.
std::string NewToken();

}  // namespace warpmill
