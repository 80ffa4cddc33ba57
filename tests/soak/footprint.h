// What a daemon holds when its clients are gone.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "warpmill/client.h"

namespace warpmill::soak {

struct Footprint {
  // `monitor` is an administrator's. Fails unless the gauges count its workspace and nothing else.
  static absl::StatusOr<Footprint> OfIdle(pid_t daemon, const Client& monitor);

  // Fails if this has grown past `before` by more than idle threads and malloc's arenas explain.
  absl::Status CheckNear(const Footprint& before) const;
  std::string ToString() const;

  int64_t descriptors;
  int64_t mappings;
  int64_t resident_bytes;
  int64_t cached_bytes;  // Of those, at most so many are in the allocators of CPU devices.
};

}  // namespace warpmill::soak
