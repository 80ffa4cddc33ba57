// Shared regions, kept and divided up because a fresh page costs 30 times a transfer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/workspace.h"

namespace warpmill::internal {

class Pool;

// Owns a stretch of a region. Its start and its size are multiples of kAlignment.
class Block {
 public:
  static constexpr size_t kAlignment = 256;  // That of the results in a lent extent.
  static constexpr size_t Padded(size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  }

  Block(Block&& other) noexcept
      : pool_(std::move(other.pool_)), bytes_(std::exchange(other.bytes_, {})) {}
  ~Block();

  std::span<std::byte> bytes() const { return bytes_; }

  // Splits off the first Padded(size) bytes, which must exist.
  Block TakeFront(size_t size);

 private:
  friend Pool;
  Block(std::shared_ptr<Pool> pool, std::span<std::byte> bytes)
      : pool_(std::move(pool)), bytes_(bytes) {}

  std::shared_ptr<Pool> pool_;
  std::span<std::byte> bytes_;
};

// Best fit with coalescing. Thread-safe; lives in a shared_ptr, which its blocks hold too.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(std::weak_ptr<Workspace> workspace, size_t max_idle_bytes)
      : workspace_(std::move(workspace)), max_idle_bytes_(max_idle_bytes) {}

  // A block of `most` bytes if that much is free in one piece, and otherwise the largest piece.
  // Only if that has fewer than `least` does the pool grow. The workspace must still exist.
  absl::StatusOr<Block> Take(size_t least, size_t most, absl::Time deadline);

  // Empty unless all of `bytes` lies in one region.
  std::optional<v1::Extent> Locate(std::span<const std::byte> bytes) const;

  // From now on, each region goes as soon as no block lies in it.
  void StopKeeping();

 private:
  friend Block;

  struct Region {
    Mapping mapping;
    size_t size;
    Handle handle;
    uint64_t idle_since = 0;  // A value of `clock_`, or 0 while a block lies in it.
  };
  using Regions = std::map<const std::byte*, Region>;  // By start.

  std::optional<Block> TakeFree(size_t least, size_t most) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<Block> Grow(size_t least, size_t most, absl::Time deadline);
  void GiveBack(std::span<std::byte> bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  void Trim() ABSL_LOCKS_EXCLUDED(mutex_);

  void AddFree(std::byte* start, size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Gives the size of the stretch that started there.
  size_t RemoveFree(std::byte* start) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Region& RegionOf(const std::byte* address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::weak_ptr<Workspace> workspace_;
  Mutex small_growth_;  // Lets threads that each need a little share one new region.

  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(small_growth_);
  Regions regions_ ABSL_GUARDED_BY(mutex_);
  // The same stretches in two orders. No two in one region touch.
  std::map<std::byte*, size_t> free_by_start_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<size_t, std::byte*>> free_by_size_ ABSL_GUARDED_BY(mutex_);
  size_t total_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t max_idle_bytes_ ABSL_GUARDED_BY(mutex_);
  uint64_t clock_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpmill::internal
