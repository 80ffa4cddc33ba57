#pragma once

#include <string>
#include <string_view>

namespace warpmill::rpc {

// A TCP address to listen on.
struct Endpoint {
  std::string host;  // A name, or an address; one of IPv6 is in brackets.
  int port = 0;      // 0 is any that is free.
};

// HOST:PORT, as a flag.
bool AbslParseFlag(std::string_view text, Endpoint* endpoint, std::string* error);
std::string AbslUnparseFlag(const Endpoint& endpoint);

template <class Sink>
void AbslStringify(Sink& sink, const Endpoint& endpoint) {
  sink.Append(AbslUnparseFlag(endpoint));
}

}  // namespace warpmill::rpc
