#include "clients/cpp/pool.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::internal {
namespace {

// The regions that small blocks share grow with the pool, between these sizes, to stay few.
constexpr size_t kSmallestRegion = 4 << 20;
constexpr size_t kLargestSharedRegion = 64 << 20;
// Leaves room for a few scalars beside a large result, and makes whole pages.
constexpr size_t kSlack = 64 << 10;

}  // namespace

Block::~Block() {
  if (!bytes_.empty()) pool_->GiveBack(bytes_);
}

Block Block::TakeFront(size_t size) {
  CHECK_LE(size, bytes_.size());
  const std::span front = bytes_.first(Padded(size));
  bytes_ = bytes_.subspan(front.size());
  return {pool_, front};
}

absl::StatusOr<Block> Pool::Take(size_t least, size_t most, absl::Time deadline) {
  if (least > PhysicalMemory()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "cannot get ", least, " bytes of shared memory on a machine with ", PhysicalMemory()));
  }
  least = Block::Padded(std::max<size_t>(least, 1));
  most = Block::Padded(std::clamp(most, least, std::max(least, PhysicalMemory())));
  if (auto block = TakeFree(least, most)) return *std::move(block);
  if (least > kSmallestRegion / 2) return Grow(least, most, deadline);

  Lock lock(small_growth_);
  if (auto block = TakeFree(least, most)) return *std::move(block);
  return Grow(least, most, deadline);
}

std::optional<Block> Pool::TakeFree(size_t least, size_t most) {
  Lock lock(mutex_);
  if (free_by_size_.empty() || free_by_size_.rbegin()->first < least) return std::nullopt;
  most = std::min(most, free_by_size_.rbegin()->first);
  std::byte* const start = free_by_size_.lower_bound({most, nullptr})->second;
  if (const size_t size = RemoveFree(start); size > most) AddFree(start + most, size - most);
  Region& region = RegionOf(start);
  if (std::exchange(region.idle_since, 0) != 0) idle_bytes_ -= region.size;
  return Block(shared_from_this(), {start, most});
}

absl::StatusOr<Block> Pool::Grow(size_t least, size_t most, absl::Time deadline) {
  size_t size = least;
  {
    Lock lock(mutex_);
    size = std::max(size, std::clamp(total_bytes_ / 8, kSmallestRegion, kLargestSharedRegion));
  }
  size = (size / kSlack + 2) * kSlack;
  ASSIGN_OR_RETURN(SharedMemory memory, NewSharedMemory(size));
  ASSIGN_OR_RETURN(const uint64_t handle, workspace_.lock()->Attach(memory.memfd.get(), deadline));

  std::byte* const start = memory.mapping.get();
  Lock lock(mutex_);
  regions_.emplace(start, Region{std::move(memory.mapping), size, Handle(workspace_, handle)});
  total_bytes_ += size;
  if (size > most) AddFree(start + most, size - most);
  return Block(shared_from_this(), {start, std::min(size, most)});
}

void Pool::GiveBack(std::span<std::byte> bytes) {
  {
    Lock lock(mutex_);
    Region& region = RegionOf(bytes.data());
    std::byte* start = bytes.data();
    std::byte* end = start + bytes.size();
    // Regions may lie side by side, and a stretch must not span two.
    if (end != region.mapping.get() + region.size && free_by_start_.contains(end)) {
      end += RemoveFree(end);
    }
    const auto next = free_by_start_.lower_bound(start);
    if (start != region.mapping.get() && next != free_by_start_.begin()) {
      const auto [before, size] = *std::prev(next);
      if (before + size == start) start -= RemoveFree(before);
    }
    AddFree(start, end - start);
    if (start + region.size != end) return;
    region.idle_since = ++clock_;
    idle_bytes_ += region.size;
  }
  Trim();
}

void Pool::StopKeeping() {
  {
    Lock lock(mutex_);
    max_idle_bytes_ = 0;
  }
  Trim();
}

// Drops the regions that have been idle longest, but first any that is over the limit by itself.
void Pool::Trim() {
  std::vector<Regions::node_type> dropped;  // Unmapped and released after the lock is.
  Lock lock(mutex_);
  while (idle_bytes_ > max_idle_bytes_) {
    const auto first =
        std::ranges::min_element(regions_, {}, [limit = max_idle_bytes_](const auto& entry) {
          const Region& region = entry.second;
          return std::tuple(region.idle_since == 0, region.size <= limit, region.idle_since);
        });
    const size_t size = RemoveFree(first->second.mapping.get());
    idle_bytes_ -= size;
    total_bytes_ -= size;
    dropped.push_back(regions_.extract(first));
  }
}

std::optional<v1::Extent> Pool::Locate(std::span<const std::byte> bytes) const {
  Lock lock(mutex_);
  const auto after = regions_.upper_bound(bytes.data());
  if (after == regions_.begin()) return std::nullopt;
  const auto& [start, region] = *std::prev(after);
  const size_t offset =
      reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(start);
  if (offset >= region.size || bytes.size() > region.size - offset) return std::nullopt;
  v1::Extent extent;
  extent.set_region(region.handle.value());
  extent.set_offset(offset);
  extent.set_size(bytes.size());
  return extent;
}

void Pool::AddFree(std::byte* start, size_t size) {
  free_by_start_.emplace(start, size);
  free_by_size_.emplace(size, start);
}

size_t Pool::RemoveFree(std::byte* start) {
  const size_t size = free_by_start_.extract(start).mapped();
  free_by_size_.erase({size, start});
  return size;
}

Pool::Region& Pool::RegionOf(const std::byte* address) {
  return std::prev(regions_.upper_bound(address))->second;
}

}  // namespace warpmill::internal
