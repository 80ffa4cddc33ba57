#include "server/memory/address_space.h"

namespace warpmill::memory {

AddressSpace::AddressSpace(size_t zone_size, size_t large_size)
    : zone_size_(zone_size), large_size_(large_size) {
  for (size_t zone = 0; zone < kZones; ++zone) idle_[zone].Add(Range{zone * zone_size, zone_size});
}

std::optional<Range> AddressSpace::TakeUnsettled(size_t size, const Stream& stream) {
  const auto own = unsettled_.find(&stream);
  if (own == unsettled_.end()) return std::nullopt;
  return Take(size, own->second[ZoneFor(size)]);
}

std::optional<Range> AddressSpace::TakeIdle(size_t size) {
  const size_t zone = ZoneFor(size);
  const std::optional<Range> range = Take(size, idle_[zone]);
  return range ? range : Take(size, idle_[1 - zone]);
}

void AddressSpace::Free(Range range) {
  idle_[ZoneOf(range)].Add(range);
  used_ -= range.size;
}

void AddressSpace::FreeOn(Range range, const Stream& stream) {
  unsettled_[&stream][ZoneOf(range)].Add(range);
  used_ -= range.size;
}

void AddressSpace::Settle(const Stream& stream) {
  const auto own = unsettled_.extract(&stream);
  if (own.empty()) return;
  for (size_t zone = 0; zone < kZones; ++zone) idle_[zone].Add(own.mapped()[zone]);
}

size_t AddressSpace::unsettled(const Stream& stream) const {
  const auto own = unsettled_.find(&stream);
  return own == unsettled_.end() ? 0 : Total(own->second);
}

std::optional<Range> AddressSpace::Take(size_t size, FreeList& list) {
  const std::optional<Range> range = list.Take(size);
  if (range) used_ += size;
  return range;
}

}  // namespace warpmill::memory
