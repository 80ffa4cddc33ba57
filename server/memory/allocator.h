// The caching device allocator.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/memory/pages.h"

namespace warpmill::memory {

class Allocator;

// Owns device memory, which holds anything until it is written.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept;
  Block& operator=(Block&& other) noexcept;
  // Frees the memory for all to use: no work may be using it.
  ~Block();

  std::span<std::byte> bytes() const { return bytes_; }

  // Gives back all but the first `size` bytes. No work may be using the rest.
  void Shrink(size_t size);

  // Frees the memory in the order of `stream`, whose work may still be using it: that stream can
  // have it again at once, and others after Allocator::Settle().
  void FreeOn(Stream& stream);

 private:
  friend class Allocator;
  Block(Allocator* allocator, std::span<std::byte> bytes) : allocator_(allocator), bytes_(bytes) {}

  Allocator* allocator_ = nullptr;
  std::span<std::byte> bytes_;
};

// Best fit with coalescing over a reserved range of addresses, behind which pages are mapped on
// demand and then kept. Thread-safe. It outlives its blocks.
class Allocator {
 public:
  static constexpr size_t kAlignment = 256;

  struct Usage {
    size_t capacity;  // The most that blocks can total.
    size_t used;      // The footprints of the live blocks.
    size_t held;      // The pages that exist, in use or cached.
  };

  static absl::StatusOr<std::unique_ptr<Allocator>> Create(std::unique_ptr<Pages> pages,
                                                           size_t capacity);
  ~Allocator();

  // What a block of `size` bytes counts for.
  static constexpr size_t Footprint(size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  }

  // A block for work on `stream`, for which it may wait. Fails with RESOURCE_EXHAUSTED.
  absl::StatusOr<Block> Allocate(size_t size, Stream& stream);

  // Tells the allocator that all work on `stream` has run.
  void Settle(Stream& stream);

  // Gives the pages that no block touches back to the device, which should be idle.
  void Trim();

  Usage usage() const;
};

}  // namespace warpmill::memory
