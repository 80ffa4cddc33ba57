#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace warpmill::rpc {

// OK if the daemon of a socket directory says, within seconds, that it is serving.
absl::Status Probe(const std::filesystem::path& directory);

}  // namespace warpmill::rpc
