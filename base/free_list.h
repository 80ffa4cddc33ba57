// Best fit with coalescing.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace warpmill {

// A stretch of offsets.
struct Range {
  size_t begin;
  size_t size;

  size_t end() const { return begin + size; }
};

// A set of offsets, kept as maximal ranges. What Take() returns depends only on which offsets are
// in the set, so a sequence of calls that restores the set gets the same answers when repeated.
class FreeList {
 public:
  // `range` is not empty, and none of it is in the set.
  void Add(Range range);
  // Likewise for each range of `other`.
  void Add(const FreeList& other);

  // Removes the start of the shortest range that is long enough: of several, the lowest.
  std::optional<Range> Take(size_t size);
  // `range` is one of the maximal ranges.
  void Remove(Range range) { Erase(sizes_.find(range.begin)); }

  bool Contains(Range range) const;
  size_t longest() const { return by_size_.empty() ? 0 : by_size_.rbegin()->first; }
  size_t total() const { return total_; }

 private:
  using Sizes = std::map<size_t, size_t>;

  void Insert(Range range);
  void Erase(Sizes::iterator range);

  Sizes sizes_;                                  // By where each range begins.
  std::set<std::pair<size_t, size_t>> by_size_;  // The same ranges, as size and beginning.
  size_t total_ = 0;
};

}  // namespace warpmill
