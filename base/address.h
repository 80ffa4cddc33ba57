// Where a daemon listens, for it and its clients to agree on.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace warpmill {

// The two sockets of a socket directory.
inline constexpr std::string_view kGrpcSocket = "grpc.sock";
inline constexpr std::string_view kRegionsSocket = "regions.sock";

// $XDG_RUNTIME_DIR/warpmill, or else /tmp/warpmill-UID.
inline std::filesystem::path DefaultSocketDirectory() {
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  if (runtime != nullptr && runtime[0] == '/') return std::filesystem::path(runtime) / "warpmill";
  return absl::StrCat("/tmp/warpmill-", geteuid());
}

// The gRPC socket of a socket directory, as the URI that gRPC listens on or connects to.
inline std::string GrpcTarget(const std::filesystem::path& directory) {
  const std::string path = (directory / kGrpcSocket).lexically_normal();
  return "unix:" + absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
}

}  // namespace warpmill
