// What the allocator needs from a device.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::memory {

// A sequence of work on a device.
class Stream {
 public:
  virtual ~Stream() = default;
  // Blocks until all work so far has run.
  virtual absl::Status Wait() = 0;
};

// A reserved range of addresses, and physical pages of one size to put behind it. Calls come from
// one thread at a time.
class Pages {
 public:
  using Page = uint64_t;

  virtual ~Pages() = default;

  virtual size_t page_size() const = 0;
  // Reserves `size` bytes of addresses until this object goes. Called once.
  virtual absl::StatusOr<std::byte*> Reserve(size_t size) = 0;

  // RESOURCE_EXHAUSTED if the device has no more. A page holds whatever it held before.
  virtual absl::StatusOr<Page> Create() = 0;
  virtual void Destroy(Page page) = 0;

  virtual absl::Status Map(Page page, std::byte* address) = 0;
  // No work may be using the page. This can block until the whole device is idle.
  virtual void Unmap(std::byte* address) = 0;
};

}  // namespace warpmill::memory
