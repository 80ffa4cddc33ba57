// Shared regions, kept and divided up because a fresh page costs 30 times a transfer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/free_list.h"
#include "base/idle_timer.h"
#include "base/mutex.h"
#include "base/wire.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/workspace.h"

namespace warpmill::internal {

class Pool;

// Owns a stretch of a region. Its start and its size are multiples of kAlignment.
class Block {
 public:
  static constexpr size_t kAlignment = kLentAlignment;  // A loan divides into blocks.
  static constexpr size_t Padded(size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  }

  Block(Block&& other) noexcept
      : pool_(std::move(other.pool_)), bytes_(std::exchange(other.bytes_, {})) {}
  ~Block();

  std::span<std::byte> bytes() const { return bytes_; }

  // Splits off the first Padded(size) bytes, which must exist.
  Block TakeFront(size_t size);
  // A buffer of the first `size` bytes, which owns the block.
  AnyBuffer AsBuffer(Type type, size_t size, bool scalar) &&;

 private:
  friend Pool;
  Block(std::shared_ptr<Pool> pool, std::span<std::byte> bytes)
      : pool_(std::move(pool)), bytes_(bytes) {}

  std::shared_ptr<Pool> pool_;
  std::span<std::byte> bytes_;
};

// All clients draw on one limit in the daemon, so idle regions are bounded, expire, and make way
// for a new one. A block outlives a workspace, and its region is attached to the next if needed.
// Thread-safe; lives in a shared_ptr, which its blocks hold too.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  explicit Pool(size_t max_idle_bytes);

  // A block of `most` bytes if that much is free in one piece, and otherwise the largest piece.
  // Only if that has fewer than `least` does the pool grow, by a region attached to `workspace`.
  absl::StatusOr<Block> Take(size_t least, size_t most, const std::shared_ptr<Workspace>& workspace,
                             absl::Time deadline);

  // Whether all of `bytes` lies in one region.
  bool Holds(std::span<const std::byte> bytes) const;
  // What `workspace` calls `bytes`, which lie in a block.
  absl::StatusOr<v1::Extent> Locate(std::span<const std::byte> bytes,
                                    const std::shared_ptr<Workspace>& workspace,
                                    absl::Time deadline);

  // No more blocks are cut from the region of this address, and it goes with its last one. For
  // memory that a lost job may yet write to. Never calls a workspace.
  void Retire(const std::byte* address);
  // The same for every region. The idle ones go now.
  void RetireAll();

  // From now on, each region goes as soon as no block lies in it.
  void StopKeeping();

 private:
  friend Block;

  struct Region {
    SharedMemory memory;
    size_t size;
    std::unique_ptr<const Handle> handle;  // In the last workspace that needed it.
    size_t taken = 0;                      // By blocks, in bytes.
    uint64_t idle_since = 0;               // A value of `clock_`, or 0 while a block lies in it.
    bool retired = false;

    // The addresses that blocks may have. Regions can lie side by side, so the end is left out, to
    // keep a free stretch from spanning two.
    Range usable() const {
      return {reinterpret_cast<uintptr_t>(memory.mapping.get()), size - Block::kAlignment};
    }
  };
  using Regions = std::map<const std::byte*, Region>;  // By start.

  std::optional<Block> TakeFree(size_t least, size_t most) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::StatusOr<Block> Grow(size_t least, size_t most, const std::shared_ptr<Workspace>& workspace,
                             absl::Time deadline);
  // Calls `attach`, and if that is refused, once more without the idle regions.
  template <class Attach>
  auto MakingRoom(Workspace& workspace, absl::Time deadline, Attach attach) -> decltype(attach());
  // Gives the first `most` bytes of a new region, or all that it has.
  absl::StatusOr<Block> AddRegion(size_t size, size_t most,
                                  const std::shared_ptr<Workspace>& workspace, absl::Time deadline);
  absl::Status Reattach(Region& region, const std::shared_ptr<Workspace>& workspace,
                        absl::Time deadline) ABSL_LOCKS_EXCLUDED(mutex_);
  void GiveBack(std::span<std::byte> bytes) ABSL_LOCKS_EXCLUDED(mutex_);
  // Leaves no more idle than `limit`, or than `max_idle_bytes_`.
  void Trim(size_t limit = SIZE_MAX) ABSL_LOCKS_EXCLUDED(mutex_);

  Region& RegionOf(const std::byte* address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex small_growth_;  // Lets threads that each need a little share one new region.
  Mutex reattaching_;

  mutable Mutex mutex_ ABSL_ACQUIRED_AFTER(small_growth_, reattaching_);
  Regions regions_ ABSL_GUARDED_BY(mutex_);
  FreeList free_ ABSL_GUARDED_BY(mutex_);  // Of addresses.
  size_t total_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t max_idle_bytes_ ABSL_GUARDED_BY(mutex_);
  uint64_t clock_ ABSL_GUARDED_BY(mutex_) = 0;
  IdleTimer expiry_;
};

}  // namespace warpmill::internal
