// All that the daemon asks of OpenSSL itself.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace warpmill::rpc {

// SHA-256. Secrets are looked up and compared by their digests, whose timing gives nothing away.
std::string Digest(std::string_view bytes);
// HMAC-SHA-256.
std::string Sign(std::string_view key, std::string_view message);
std::string RandomBytes(size_t size);

// These take PEM. An error's message completes "the file ...".
absl::Status CheckCertificates(std::string_view certificates);
// `certificates` have passed their own check, and the first should be that of `key`.
absl::Status CheckKey(std::string_view key, std::string_view certificates);

}  // namespace warpmill::rpc
