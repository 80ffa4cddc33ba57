// The allocator's physical side: which addresses have pages behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/memory/address_space.h"
#include "server/memory/pages.h"

namespace warpmill::memory {

// Every page that exists is mapped, at one address.
class PageTable {
 public:
  // `pages` has reserved `size` bytes at `base`. Once `budget` bytes of pages exist, idle ones are
  // moved, and more are created only if none is idle.
  PageTable(std::unique_ptr<Pages> pages, std::byte* base, size_t size, size_t budget);
  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable();

  // Puts pages behind all of `range`, which `space` counts as used. On failure, those that it has
  // mapped stay cached.
  absl::Status Back(Range range, const AddressSpace& space);

  void DestroyIdle(const AddressSpace& space);

  size_t held() const { return held_; }

 private:
  struct Slot {
    std::optional<Pages::Page> page;
    uint64_t last_use = 0;
  };

  // The slots whose pages are idle, with the least recently used last.
  std::vector<size_t> IdleSlots(const AddressSpace& space) const;
  // A page that is mapped nowhere. `idle` is what is left of IdleSlots(), once that was needed.
  absl::StatusOr<Pages::Page> Obtain(const AddressSpace& space,
                                     std::optional<std::vector<size_t>>& idle);
  // Consumes the page, even on failure.
  absl::Status Map(Pages::Page page, size_t slot);
  Pages::Page Unmap(size_t slot);

  const std::unique_ptr<Pages> pages_;
  std::byte* const base_;
  const size_t page_size_;
  const size_t budget_;
  std::vector<Slot> slots_;
  size_t held_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace warpmill::memory
