#include "server/memory/page_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/status.h"

namespace warpmill::memory {

PageTable::PageTable(std::unique_ptr<Pages> pages, std::byte* base, size_t size, size_t budget)
    : pages_(std::move(pages)),
      base_(base),
      page_size_(pages_->page_size()),
      budget_(budget),
      slots_(size / page_size_) {}

PageTable::~PageTable() {
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].page) pages_->Destroy(Unmap(slot));
  }
}

absl::Status PageTable::Back(Range range, const AddressSpace& space) {
  const uint64_t now = ++clock_;
  std::optional<std::vector<size_t>> idle;
  for (size_t slot = range.begin / page_size_; slot * page_size_ < range.end(); ++slot) {
    slots_[slot].last_use = now;
    if (slots_[slot].page) continue;
    ASSIGN_OR_RETURN(const Pages::Page page, Obtain(space, idle));
    RETURN_IF_ERROR(Map(page, slot));
  }
  return absl::OkStatus();
}

void PageTable::DestroyIdle(const AddressSpace& space) {
  for (const size_t slot : IdleSlots(space)) pages_->Destroy(Unmap(slot));
}

std::vector<size_t> PageTable::IdleSlots(const AddressSpace& space) const {
  std::vector<size_t> idle;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].page && space.IsIdle({slot * page_size_, page_size_})) idle.push_back(slot);
  }
  // Of one block's pages the highest goes first, since best fit reuses the start of a gap.
  std::ranges::stable_sort(idle, std::greater(), [&](size_t s) { return slots_[s].last_use; });
  return idle;
}

absl::StatusOr<Pages::Page> PageTable::Obtain(const AddressSpace& space,
                                              std::optional<std::vector<size_t>>& idle) {
  if (held_ < budget_ && !idle) {
    absl::StatusOr<Pages::Page> page = pages_->Create();
    if (!absl::IsResourceExhausted(page.status())) return page;
  }
  if (!idle) idle = IdleSlots(space);
  if (idle->empty()) return pages_->Create();
  const size_t slot = idle->back();
  idle->pop_back();
  return Unmap(slot);
}

absl::Status PageTable::Map(Pages::Page page, size_t slot) {
  absl::Status status = pages_->Map(page, base_ + slot * page_size_);
  if (status.ok()) {
    slots_[slot].page = page;
    held_ += page_size_;
  } else {
    pages_->Destroy(page);
  }
  return status;
}

Pages::Page PageTable::Unmap(size_t slot) {
  pages_->Unmap(base_ + slot * page_size_);
  held_ -= page_size_;
  return *std::exchange(slots_[slot].page, std::nullopt);
}

}  // namespace warpmill::memory
