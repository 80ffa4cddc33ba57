// Why a client cannot get in, in terms of its own settings.
#pragma once

#include "absl/status/status.h"
#include "clients/cpp/endpoint.h"

namespace warpmill::internal {

// Fails unless a daemon that this user can trust listens in a local endpoint's directory.
absl::Status CheckSocketDirectory(const Endpoint& endpoint);

// Adds the likely cause and its remedy to gRPC's `status`. The result is UNAVAILABLE or
// DEADLINE_EXCEEDED if waiting may help, and UNAUTHENTICATED if either side distrusts the other.
absl::Status ExplainRefusal(const Endpoint& endpoint, const absl::Status& status);

}  // namespace warpmill::internal
