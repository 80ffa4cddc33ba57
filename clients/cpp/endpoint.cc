#include "clients/cpp/endpoint.h"

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "base/status.h"

namespace warpmill::internal {
namespace {

// The option if it was given, and else its variable.
Setting Choose(std::string_view option, const std::string& value) {
  if (!value.empty()) return {std::string(option), value};
  const std::string variable = "WARPMILL_" + absl::AsciiStrToUpper(option);
  return {variable, std::string(absl::NullSafeStringView(std::getenv(variable.c_str())))};
}

// Files are read again later, when the process may have changed its directory.
Setting Anchored(Setting path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path.value, error);
  if (path.given() && !error) path.value = absolute;
  return path;
}

bool IsHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  uint32_t port = 0;
  return !host.empty() && (bracketed || !absl::StrContains(host, ':')) &&
         address.find_first_of("/?#@ \t\r\n") == address.npos &&
         absl::SimpleAtoi(address.substr(colon + 1), &port) && port > 0 && port <= UINT16_MAX;
}

absl::Status SetAddress(const Setting& address, Endpoint& endpoint) {
  const std::string& text = address.value;
  const bool is_path = !absl::StrContains(text, ':') ||
                       (absl::StrContains(text, '/') && !absl::StrContains(text, "://"));
  if (is_path) {
    endpoint.default_directory = !address.given();
    endpoint.directory =
        address.given() ? Anchored(address).value : DefaultSocketDirectory().native();
  } else if (IsHostAndPort(text)) {
    endpoint.host_and_port = text;
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat(address.name, " is \"", absl::CHexEscape(text),
                     "\"; give a socket directory, or HOST:PORT such as gpu7:7443 or [::1]:7443"));
  }
  return absl::OkStatus();
}

// Either option overrides both variables.
absl::StatusOr<std::shared_ptr<Token>> ChooseToken(const ClientOptions& options) {
  const Setting token = Choose("token", options.token);
  const Setting file = Anchored(Choose("token_file", options.token_file));
  if (!options.token.empty()) return Token::Fixed(token);
  if (!options.token_file.empty()) return Token::InFile(file);
  if (token.given()) return Token::Fixed(token);
  if (file.given()) return Token::InFile(file);
  return nullptr;
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::From(const ClientOptions& options) {
  Endpoint endpoint{.connect_timeout = options.connect_timeout};
  RETURN_IF_ERROR(SetAddress(Choose("address", options.address), endpoint));
  ASSIGN_OR_RETURN(endpoint.token, ChooseToken(options));
  if (!endpoint.remote()) return endpoint;

  endpoint.server_name = Choose("server_name", options.server_name);
  endpoint.tls = {.authorities = Anchored(Choose("ca_file", options.ca_file)),
                  .certificate = Anchored(Choose("cert_file", options.cert_file)),
                  .key = Anchored(Choose("key_file", options.key_file))};
  if (endpoint.tls.certificate.given() != endpoint.tls.key.given()) {
    return absl::InvalidArgumentError(
        "a client certificate needs both cert_file and key_file (WARPMILL_CERT_FILE and "
        "WARPMILL_KEY_FILE), and only one is set");
  }
  return endpoint;
}

}  // namespace warpmill::internal
