// Getting and filling large amounts of this process's memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "warpmill/buffer.h"

namespace warpmill::internal {

// HostMemoryLimit(), read once.
size_t UsableMemory();
// Fails if `size` bytes are more than that.
absl::Status CheckRoomFor(size_t size);

// Unmaps with the last reference.
using Mapping = std::shared_ptr<std::byte>;

struct SharedMemory {
  Descriptor memfd;
  Mapping mapping;
};

// A memfd as the daemon wants it: sealed, with every page allocated. The pages are mapped too.
absl::StatusOr<SharedMemory> NewSharedMemory(size_t size);

// Ordinary memory, with unspecified contents. `size` is in bytes.
AnyBuffer NewPrivateBuffer(Type type, size_t size, bool scalar);

// Uses several threads if there is enough to copy. The two do not overlap.
void Copy(std::span<const std::byte> from, std::byte* to);

}  // namespace warpmill::internal
