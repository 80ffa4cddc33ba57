#include "clients/cpp/diagnosis.h"

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "clients/cpp/sockets.h"

namespace warpmill::internal {
namespace {

absl::Status ExplainStranger(const Endpoint& endpoint, std::string_view reason) {
  if (endpoint.token != nullptr) {
    return absl::UnauthenticatedError(absl::StrCat("the daemon does not accept the token in ",
                                                   endpoint.token->origin(), " (", reason, ")"));
  }
  if (!endpoint.remote()) {
    return absl::UnavailableError("the daemon has restarted since it identified this client");
  }
  if (endpoint.tls.certificate.given()) {
    return absl::UnauthenticatedError(absl::StrCat(
        "the daemon does not accept the certificate in ", endpoint.tls.certificate.value, " (",
        reason, "); it needs a client_ca_file that vouches for it"));
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the daemon at ", endpoint.host_and_port, " asks who is calling (", reason,
                   "); set WARPMILL_TOKEN_FILE, or WARPMILL_CERT_FILE and WARPMILL_KEY_FILE"));
}

// gRPC has one code for every failure to connect, so only its text tells them apart.
absl::Status ExplainUnreachable(const Endpoint& endpoint, std::string_view reason) {
  using enum absl::StatusCode;
  const auto says = [&](std::string_view words) { return absl::StrContains(reason, words); };
  const auto because = [&](absl::StatusCode code, const auto&... cause) {
    return absl::Status(code, absl::StrCat("cannot connect to ", endpoint.host_and_port, ": ",
                                           cause..., " (", reason, ")"));
  };
  if (says("certificate has expired")) {
    return because(kUnauthenticated, "its certificate has expired, or this machine's clock is off");
  }
  if (says("certificate verify failed")) {
    const Setting& trusted = endpoint.tls.authorities;
    return because(kUnauthenticated, "its certificate is from no authority in ",
                   trusted.given() ? trusted.value : "the system's list",
                   "; name the right one in ca_file or WARPMILL_CA_FILE");
  }
  if (says("not in peer certificate")) {
    return because(kUnauthenticated,
                   "its certificate is for another name; give that in server_name or "
                   "WARPMILL_SERVER_NAME");
  }
  if (says("wrong version number") || says("record layer failure")) {
    return because(kUnavailable, "it does not speak TLS; use the port of the daemon's --listen");
  }
  if (says("Connection refused")) {
    return because(kUnavailable, "nothing listens there; the daemon needs --listen");
  }
  if (says("resolving")) return because(kUnavailable, "the host's name is unknown");
  // In TLS 1.3 a client learns that its certificate was refused only by the connection's end.
  if (endpoint.tls.certificate.given()) {
    return because(kUnavailable, "the daemon is out of service, or refuses the certificate in ",
                   endpoint.tls.certificate.value);
  }
  return because(kUnavailable, "no daemon is in service there");
}

}  // namespace

absl::Status CheckSocketDirectory(const Endpoint& endpoint) {
  const std::string& directory = endpoint.directory.native();
  // Anyone can make a directory in /tmp, and a daemon there would be given this process's data.
  struct stat facts{};
  if (endpoint.default_directory && lstat(directory.c_str(), &facts) == 0 &&
      facts.st_uid != geteuid()) {
    return absl::PermissionDeniedError(
        absl::StrCat(directory, " belongs to user ", facts.st_uid,
                     "; to trust a daemon there all the same, name it in WARPMILL_ADDRESS"));
  }
  const absl::Status status = Probe(endpoint.directory);
  if (status.ok()) return absl::OkStatus();
  if (absl::IsPermissionDenied(status)) {
    return absl::PermissionDeniedError(
        absl::StrCat("this user may not open the sockets in ", directory,
                     "; the daemon's --socket_group opens them to a group"));
  }
  return absl::UnavailableError(
      absl::StrCat("no daemon listens in ", directory, " (", status.message(),
                   "); start one with `warpmilld --socket_dir=", directory,
                   "`, or set WARPMILL_ADDRESS to the address of one that runs"));
}

absl::Status ExplainRefusal(const Endpoint& endpoint, const absl::Status& status) {
  if (absl::IsUnauthenticated(status)) return ExplainStranger(endpoint, status.message());
  if (!endpoint.remote()) return status;
  if (absl::IsUnavailable(status)) return ExplainUnreachable(endpoint, status.message());
  if (!absl::IsDeadlineExceeded(status)) return status;
  return absl::DeadlineExceededError(
      absl::StrCat("no answer in time from ", endpoint.host_and_port));
}

}  // namespace warpmill::internal
