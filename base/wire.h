// Sizes and times on the wire, for the daemon and its clients to agree on.
#pragma once

#include <cstddef>

namespace warpmill {

// The daemon ends a call or a stream that sends it a larger message.
inline constexpr size_t kMaxMessageBytes = 4 << 20;

// The data in one message of Upload or Download.
inline constexpr size_t kChunkBytes = 1 << 20;

// On TCP each end pings a silent peer after so long, and gives it up if no answer comes in time.
inline constexpr int kKeepaliveMillis = 20'000;
inline constexpr int kKeepaliveTimeoutMillis = 20'000;

}  // namespace warpmill
