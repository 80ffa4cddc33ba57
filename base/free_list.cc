#include "base/free_list.h"

#include <iterator>

namespace warpmill {

void FreeList::Add(Range range) {
  const auto next = sizes_.lower_bound(range.begin);
  if (next != sizes_.begin()) {
    const auto previous = std::prev(next);
    if (const auto [begin, size] = *previous; begin + size == range.begin) {
      range = {begin, size + range.size};
      Erase(previous);
    }
  }
  if (next != sizes_.end() && next->first == range.end()) {
    range.size += next->second;
    Erase(next);
  }
  Insert(range);
}

void FreeList::Add(const FreeList& other) {
  for (const auto& [begin, size] : other.sizes_) Add(Range{begin, size});
}

std::optional<Range> FreeList::Take(size_t size) {
  const auto best = by_size_.lower_bound({size, 0});
  if (best == by_size_.end()) return std::nullopt;
  const auto [available, begin] = *best;
  Erase(sizes_.find(begin));
  if (available > size) Insert({begin + size, available - size});
  return Range{begin, size};
}

bool FreeList::Contains(Range range) const {
  const auto next = sizes_.upper_bound(range.begin);
  if (next == sizes_.begin()) return false;
  const auto [begin, size] = *std::prev(next);
  return range.end() <= begin + size;
}

void FreeList::Insert(Range range) {
  sizes_.emplace(range.begin, range.size);
  by_size_.emplace(range.size, range.begin);
  total_ += range.size;
}

void FreeList::Erase(Sizes::iterator range) {
  total_ -= range->second;
  by_size_.erase({range->second, range->first});
  sizes_.erase(range);
}

}  // namespace warpmill
