#include "tests/support/site.h"

#include <stdlib.h>

#include <fstream>
#include <random>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace warpmill {

Site::Site(const std::vector<Tenant>& tenants) {
  std::string name = std::filesystem::temp_directory_path() / "warpmill-site-XXXXXX";
  PCHECK(mkdtemp(name.data()) != nullptr) << name;
  directory_ = name;

  const auto write_pair = [&](const std::string& stem, const KeyPair& pair) {
    Write(stem + ".crt", pair.certificate);
    Write(stem + ".key", pair.key);
  };
  Write("ca.crt", authority_.certificate());
  write_pair("tls", authority_.IssueServer());
  std::string config =
      "tls { certificate_file: 'tls.crt' key_file: 'tls.key' client_ca_file: 'ca.crt' }\n";
  for (const Tenant& tenant : tenants) {
    Write(tenant.name + ".token", NewToken() + "\n");
    write_pair(tenant.name, authority_.IssueClient(tenant.name));
    absl::SubstituteAndAppend(
        &config, "tenants { name: '$0' token_file: '$0.token' certificate_names: '$0' $1 }\n",
        tenant.name, tenant.terms);
  }
  Write("config.txtpb", config);
}

Site::~Site() { std::filesystem::remove_all(directory_); }

std::string Site::Write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path draft = directory_ / "draft";
  CHECK(std::ofstream(draft) << contents << std::flush) << draft;
  std::filesystem::rename(draft, directory_ / name);
  return directory_ / name;
}

std::vector<std::string> Site::Flags(std::string_view devices, std::string_view listen) const {
  return {absl::StrCat("--devices=", devices), absl::StrCat("--listen=", listen),
          absl::StrCat("--config=", directory_.native(), "/config.txtpb")};
}

ClientOptions Site::WithToken(const std::filesystem::path& directory, const std::string& tenant,
                              const std::string& address) {
  return {.address = address,
          .token_file = directory / (tenant + ".token"),
          .ca_file = directory / "ca.crt",
          .use_environment = false};
}

ClientOptions Site::WithCertificate(const std::filesystem::path& directory,
                                    const std::string& tenant, const std::string& address) {
  return {.address = address,
          .ca_file = directory / "ca.crt",
          .cert_file = directory / (tenant + ".crt"),
          .key_file = directory / (tenant + ".key"),
          .use_environment = false};
}

std::string NewToken() {
  std::random_device entropy;
  std::string token;
  while (token.size() < 48) absl::StrAppend(&token, absl::Hex(entropy(), absl::kZeroPad8));
  return token;
}

}  // namespace warpmill
