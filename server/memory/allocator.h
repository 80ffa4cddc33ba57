// The caching device allocator.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/memory/address_space.h"
#include "server/memory/page_table.h"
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
  // have it again at once, and others after Allocator::Settle(), which must follow.
  void FreeOn(Stream& stream);

 private:
  friend class Allocator;
  Block(Allocator* allocator, std::span<std::byte> bytes) : allocator_(allocator), bytes_(bytes) {}

  Allocator* allocator_ = nullptr;
  std::span<std::byte> bytes_;
};

// Best fit with coalescing over a reserved range of addresses, behind which pages are mapped on
// demand and then kept. Thread-safe. It outlives its blocks.
//
// A request succeeds whenever its footprint and those of the live blocks fit the capacity, given:
//  - Pages. The device can supply those that the live blocks touch. These exceed the footprints by
//    less than two pages for each run of adjacent blocks, and blocks smaller than a page are kept
//    together, so that their runs are few. Cached pages never stand in the way: they are moved.
//  - Addresses. One gap is long enough. The range is eight times the capacity, so that it takes
//    at least eight live blocks, spread over all of it, to leave none.
//  - Patience. Other streams settle in time, if their unsettled memory is needed.
//
// A job that repeats an earlier one's calls, beside the same live blocks, gets the same addresses.
// If the pages that it and they touch fit the capacity, it calls no method of Pages.
class Allocator {
 public:
  static constexpr size_t kAlignment = 256;

  struct Usage {
    size_t capacity;  // The most that blocks can total.
    size_t used;      // The footprints of the live blocks.
    size_t held;      // The pages that exist, in use or cached.
  };

  // `patience` bounds how long a request waits for other streams to settle.
  static absl::StatusOr<std::unique_ptr<Allocator>> Create(
      std::unique_ptr<Pages> pages, size_t capacity,
      std::chrono::milliseconds patience = std::chrono::seconds(30));
  ~Allocator();

  // What a block of `size` bytes counts for.
  static constexpr size_t Footprint(size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  }

  // A block for work on `stream`. If it needs unsettled memory, it waits for `stream` and settles
  // it, and then waits for other threads to settle theirs. Fails with RESOURCE_EXHAUSTED, or with
  // the device's own error.
  absl::StatusOr<Block> Allocate(size_t size, Stream& stream);

  // Tells the allocator that all work on `stream` has run.
  void Settle(Stream& stream);

  // Gives the pages that no block touches back to the device, which should be idle.
  void Trim();

  Usage usage() const;
  // Whether an address lies in the range that blocks come from.
  bool Owns(const std::byte* address) const {
    return std::less_equal<>()(base_, address) && std::less<>()(address, end_);
  }

 private:
  friend class Block;

  Allocator(std::unique_ptr<Pages> pages, std::byte* base, size_t page_size, size_t capacity,
            std::chrono::milliseconds patience);

  // One attempt, with no waiting.
  absl::StatusOr<Range> Place(size_t footprint, const Stream& stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False if the deadline has passed.
  bool AwaitSettle(std::chrono::steady_clock::time_point deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For all to use, if `stream` is null.
  void Free(std::byte* address, size_t footprint, const Stream* stream);

  std::byte* const base_;
  std::byte* const end_;
  const size_t capacity_;
  const std::chrono::milliseconds patience_;

  mutable Mutex mutex_;
  std::condition_variable_any settled_;
  int waiters_ ABSL_GUARDED_BY(mutex_) = 0;
  // Its used and unsettled bytes together fit the capacity, and all have pages behind them.
  AddressSpace space_ ABSL_GUARDED_BY(mutex_);
  PageTable table_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::memory
