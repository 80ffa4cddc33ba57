// Sizes and times on the wire, for the daemon and its clients to agree on.
#pragma once

#include <cstddef>

namespace warpmill {

// The daemon ends a call or a stream that sends it a larger message.
inline constexpr size_t kMaxMessageBytes = 4 << 20;

// The data in one message of Upload or Download.
inline constexpr size_t kChunkBytes = 1 << 20;

// A result in a lent extent lies at a multiple of this from the extent's start.
inline constexpr size_t kLentAlignment = 256;

// The limits of one expression.
inline constexpr int kMaxExpressionNodes = 1024;
inline constexpr int kMaxExpressionDepth = 32;

// Of a bearer token. gRPC refuses headers of twice that.
inline constexpr size_t kMaxTokenBytes = 4096;

// On TCP each end pings a silent peer after so long, and gives it up if no answer comes in time.
inline constexpr int kKeepaliveMillis = 20'000;
inline constexpr int kKeepaliveTimeoutMillis = 20'000;

}  // namespace warpmill
