// The daemon's Unix sockets, below gRPC.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace warpmill::internal {

// OK if something listens on the gRPC socket of this directory. The error is only the reason.
absl::Status Probe(const std::filesystem::path& directory);

// Sends one packet, with the descriptor if any, on a new SOCK_SEQPACKET connection; gives the one
// in reply.
absl::StatusOr<std::string> Exchange(const std::filesystem::path& socket, std::string packet,
                                     std::optional<int> descriptor, absl::Time deadline);

}  // namespace warpmill::internal
