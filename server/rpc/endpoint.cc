#include "server/rpc/endpoint.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace warpmill::rpc {
namespace {

// The libraries that get a host would take other text for a scheme, or for a list.
bool IsHost(std::string_view host) {
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  return !host.empty() && host != "unix" && std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == (bracketed ? ':' : '-');
  });
}

}  // namespace

bool AbslParseFlag(std::string_view text, Endpoint* endpoint, std::string* error) {
  const size_t colon = text.rfind(':');
  endpoint->host = text.substr(0, colon);
  if (colon != std::string_view::npos && IsHost(endpoint->host) &&
      absl::SimpleAtoi(text.substr(colon + 1), &endpoint->port) && endpoint->port >= 0 &&
      endpoint->port <= UINT16_MAX) {
    return true;
  }
  *error = "give HOST:PORT, such as 127.0.0.1:7000, 0.0.0.0:7000 or [::]:7000";
  return false;
}

std::string AbslUnparseFlag(const Endpoint& endpoint) {
  return absl::StrCat(endpoint.host, ":", endpoint.port);
}

}  // namespace warpmill::rpc
