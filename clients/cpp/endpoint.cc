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
Setting Choose(std::string_view option, const std::string& value, bool use_environment) {
  if (!value.empty() || !use_environment) return {std::string(option), value};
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

// Either option hides both variables.
absl::StatusOr<std::shared_ptr<Token>> ChooseToken(const ClientOptions& options) {
  const bool use_environment =
      options.use_environment && options.token.empty() && options.token_file.empty();
  const Setting token = Choose("token", options.token, use_environment);
  const Setting file = Anchored(Choose("token_file", options.token_file, use_environment));
  if (token.given() && file.given()) {
    return absl::InvalidArgumentError(
        absl::StrCat("both ", token.name, " and ", file.name, " are set; give only one"));
  }
  if (token.given()) return Token::Fixed(token);
  if (file.given()) return Token::InFile(file);
  return nullptr;
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::From(const ClientOptions& options) {
  const auto choose = [&](std::string_view option, const std::string& value) {
    return Choose(option, value, options.use_environment);
  };
  Endpoint endpoint{.connect_timeout = options.connect_timeout};
  RETURN_IF_ERROR(SetAddress(choose("address", options.address), endpoint));
  ASSIGN_OR_RETURN(endpoint.token, ChooseToken(options));
  if (!endpoint.remote()) return endpoint;

  endpoint.server_name = choose("server_name", options.server_name);
  endpoint.tls = {.authorities = Anchored(choose("ca_file", options.ca_file)),
                  .certificate = Anchored(choose("cert_file", options.cert_file)),
                  .key = Anchored(choose("key_file", options.key_file))};
  if (endpoint.tls.certificate.given() != endpoint.tls.key.given()) {
    return absl::InvalidArgumentError(
        "a client certificate needs both cert_file and key_file (WARPMILL_CERT_FILE and "
        "WARPMILL_KEY_FILE), and only one is set");
  }
  return endpoint;
}

}  // namespace warpmill::internal
