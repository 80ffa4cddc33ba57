// The allocator's bookkeeping: which offsets are free, and for whom. It touches no device.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>

#include "base/free_list.h"

namespace warpmill::memory {

class Stream;

// Every offset is used, or unsettled (free for one stream only), or idle (free for all).
//
// Small ranges come from a zone of their own. Among large ones, each small survivor would keep a
// whole page from being moved, and would cut a long gap in two.
class AddressSpace {
 public:
  static constexpr size_t kZones = 2;

  // Covers kZones * zone_size offsets. A range is small if it is shorter than `large_size`.
  AddressSpace(size_t zone_size, size_t large_size);

  // Each makes a range used, and that range was unsettled on `stream` or idle, respectively.
  std::optional<Range> TakeUnsettled(size_t size, const Stream& stream);
  std::optional<Range> TakeIdle(size_t size);

  // `range` is all or part of one that was taken.
  void Free(Range range);
  void FreeOn(Range range, const Stream& stream);

  void Settle(const Stream& stream);

  // `range` lies within one zone.
  bool IsIdle(Range range) const { return idle_[ZoneOf(range)].Contains(range); }

  size_t used() const { return used_; }
  size_t unsettled() const { return kZones * zone_size_ - used_ - Total(idle_); }
  size_t unsettled(const Stream& stream) const;

 private:
  using Zones = std::array<FreeList, kZones>;

  static size_t Total(const Zones& zones) { return zones[0].total() + zones[1].total(); }
  size_t ZoneOf(Range range) const { return range.begin < zone_size_ ? 0 : 1; }
  size_t ZoneFor(size_t size) const { return size < large_size_ ? 0 : 1; }
  std::optional<Range> Take(size_t size, FreeList& list);

  const size_t zone_size_;
  const size_t large_size_;
  Zones idle_;
  std::map<const Stream*, Zones> unsettled_;
  size_t used_ = 0;
};

}  // namespace warpmill::memory
