#include "clients/cpp/host_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/memory_limit.h"

namespace warpmill::internal {
namespace {

constexpr size_t kPieceBytes = 2 << 20;  // Enough to pay for a thread.
constexpr unsigned kMaxThreads = 16;     // Enough to saturate the memory bus.
constexpr int kPopulateWrite = 23;       // MADV_POPULATE_WRITE, which older headers lack.

// Cuts [0, size) at multiples of kPieceBytes, and visits the parts side by side.
void InParallel(size_t size, absl::FunctionRef<void(size_t offset, size_t size)> visit) {
  static const size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads);
  const size_t share = (size / kPieceBytes / threads + 1) * kPieceBytes;
  std::vector<std::jthread> others;
  for (size_t offset = share; offset < size; offset += share) {
    others.emplace_back(visit, offset, std::min(share, size - offset));
  }
  visit(0, std::min(share, size));
}

}  // namespace

size_t UsableMemory() {
  static const size_t size = HostMemoryLimit();
  return size;
}

absl::Status CheckRoomFor(size_t size) {
  if (size <= UsableMemory()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot get ", size, " bytes of memory; this process may use ", UsableMemory()));
}

absl::StatusOr<SharedMemory> NewSharedMemory(size_t size) {
  const auto failure = [size](int error) {
    return absl::ErrnoToStatus(error, absl::StrCat("cannot get ", size, " bytes of shared memory"));
  };
  Descriptor memfd(memfd_create("warpmill", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memfd.valid()) return failure(errno);
  // In pieces, since a signal undoes all of the call that it interrupts.
  for (size_t offset = 0; offset < size; offset += kPieceBytes) {
    const size_t piece = std::min(kPieceBytes, size - offset);
    if (TEMP_FAILURE_RETRY(fallocate(memfd.get(), 0, offset, piece)) != 0) return failure(errno);
  }
  if (fcntl(memfd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) return failure(errno);
  void* const address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd.get(), 0);
  if (address == MAP_FAILED) return failure(errno);
  Mapping mapping(static_cast<std::byte*>(address),
                  [size](std::byte* start) { munmap(start, size); });
  // Where the kernel cannot do this, each page is mapped at its first use instead.
  InParallel(size, [&](size_t offset, size_t part) {
    madvise(mapping.get() + offset, part, kPopulateWrite);
  });
  return SharedMemory{std::move(memfd), std::move(mapping)};
}

AnyBuffer NewPrivateBuffer(Type type, size_t size, bool scalar) {
  const std::shared_ptr<uint64_t[]> words =
      std::make_unique_for_overwrite<uint64_t[]>(size / sizeof(uint64_t) + 1);
  return {type, {reinterpret_cast<std::byte*>(words.get()), size}, words, scalar};
}

void Copy(std::span<const std::byte> from, std::byte* to) {
  InParallel(from.size(), [&](size_t offset, size_t size) {
    std::ranges::copy(from.subspan(offset, size), to + offset);
  });
}

}  // namespace warpmill::internal
