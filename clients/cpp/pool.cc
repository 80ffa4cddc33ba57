#include "clients/cpp/pool.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <tuple>
#include <vector>

#include "absl/log/check.h"
#include "base/status.h"

namespace warpmill::internal {
namespace {

// The regions that small blocks share grow with the pool, between these sizes, to stay few.
constexpr size_t kSmallestRegion = 4 << 20;
constexpr size_t kLargestSharedRegion = 64 << 20;
// Leaves room for a few scalars beside a large result, and makes whole pages.
constexpr size_t kSlack = 64 << 10;
// The idle regions go when no region has become idle for this long.
constexpr std::chrono::seconds kExpiry(30);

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

AnyBuffer Block::AsBuffer(Type type, size_t size, bool scalar) && {
  const std::span bytes = bytes_.first(size);
  return {type, bytes, std::make_shared<Block>(std::move(*this)), scalar};
}

Pool::Pool(size_t max_idle_bytes)
    : max_idle_bytes_(max_idle_bytes), expiry_(kExpiry, [this] { Trim(0); }) {}

absl::StatusOr<Block> Pool::Take(size_t least, size_t most,
                                 const std::shared_ptr<Workspace>& workspace, absl::Time deadline) {
  RETURN_IF_ERROR(CheckRoomFor(least));
  least = Block::Padded(std::max<size_t>(least, 1));
  most = Block::Padded(std::clamp(most, least, std::max(least, UsableMemory())));
  if (auto block = TakeFree(least, most)) return *std::move(block);
  if (least > kSmallestRegion / 2) return Grow(least, most, workspace, deadline);

  Lock lock(small_growth_);
  if (auto block = TakeFree(least, most)) return *std::move(block);
  return Grow(least, most, workspace, deadline);
}

std::optional<Block> Pool::TakeFree(size_t least, size_t most) {
  Lock lock(mutex_);
  if (free_.longest() < least) return std::nullopt;
  most = std::min(most, free_.longest());
  auto* const start = reinterpret_cast<std::byte*>(free_.Take(most)->begin);
  Region& region = RegionOf(start);
  if (std::exchange(region.idle_since, 0) != 0) idle_bytes_ -= region.size;
  region.taken += most;
  return Block(shared_from_this(), {start, most});
}

template <class Attach>
auto Pool::MakingRoom(Workspace& workspace, absl::Time deadline, Attach attach)
    -> decltype(attach()) {
  if (auto attached = attach(); !absl::IsResourceExhausted(attached.status())) return attached;
  Trim(0);
  RETURN_IF_ERROR(workspace.AwaitReleases(deadline));
  return attach();
}

absl::StatusOr<Block> Pool::Grow(size_t least, size_t most,
                                 const std::shared_ptr<Workspace>& workspace, absl::Time deadline) {
  size_t size = least;
  {
    Lock lock(mutex_);
    size = std::max(size, std::clamp(total_bytes_ / 8, kSmallestRegion, kLargestSharedRegion));
  }
  size = (size / kSlack + 2) * kSlack;
  const auto add = [&] { return AddRegion(size, most, workspace, deadline); };
  return MakingRoom(*workspace, deadline, add);
}

absl::StatusOr<Block> Pool::AddRegion(size_t size, size_t most,
                                      const std::shared_ptr<Workspace>& workspace,
                                      absl::Time deadline) {
  ASSIGN_OR_RETURN(SharedMemory memory, NewSharedMemory(size));
  ASSIGN_OR_RETURN(const uint64_t handle, workspace->Attach(memory.memfd.get(), deadline));
  std::byte* const start = memory.mapping.get();
  Region region{std::move(memory), size, std::make_unique<Handle>(workspace, handle)};
  const Range usable = region.usable();
  most = region.taken = std::min(usable.size, most);

  Lock lock(mutex_);
  regions_.emplace(start, std::move(region));
  total_bytes_ += size;
  if (usable.size > most) free_.Add(Range{usable.begin + most, usable.size - most});
  return Block(shared_from_this(), {start, most});
}

void Pool::GiveBack(std::span<std::byte> bytes) {
  Regions::node_type dropped;  // Unmapped and released after the lock is.
  {
    Lock lock(mutex_);
    Region& region = RegionOf(bytes.data());
    if (!region.retired) free_.Add(Range{reinterpret_cast<uintptr_t>(bytes.data()), bytes.size()});
    region.taken -= bytes.size();
    if (region.taken > 0) return;
    if (region.retired) {
      total_bytes_ -= region.size;
      dropped = regions_.extract(region.memory.mapping.get());
      return;
    }
    region.idle_since = ++clock_;
    idle_bytes_ += region.size;
  }
  expiry_.Touch();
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
void Pool::Trim(size_t limit) {
  std::vector<Regions::node_type> dropped;  // Unmapped and released after the lock is.
  Lock lock(mutex_);
  limit = std::min(limit, max_idle_bytes_);
  while (idle_bytes_ > limit) {
    const auto first = std::ranges::min_element(regions_, {}, [limit](const auto& entry) {
      const Region& region = entry.second;
      return std::tuple(region.idle_since == 0, region.size <= limit, region.idle_since);
    });
    free_.Remove(first->second.usable());
    idle_bytes_ -= first->second.size;
    total_bytes_ -= first->second.size;
    dropped.push_back(regions_.extract(first));
  }
}

void Pool::Retire(const std::byte* address) {
  Lock lock(mutex_);
  Region& region = RegionOf(address);
  if (region.taken == 0 || std::exchange(region.retired, true)) return;
  const Range usable = region.usable();
  FreeList elsewhere;
  while (free_.total() > 0) {
    const Range stretch = *free_.Take(free_.longest());
    if (stretch.begin < usable.begin || stretch.begin >= usable.end()) elsewhere.Add(stretch);
  }
  free_ = std::move(elsewhere);
}

void Pool::RetireAll() {
  Trim(0);
  Lock lock(mutex_);
  free_ = {};
  for (auto& [start, region] : regions_) {
    region.retired = region.taken > 0;
    if (!region.retired) free_.Add(region.usable());  // It has become idle just now.
  }
}

bool Pool::Holds(std::span<const std::byte> bytes) const {
  Lock lock(mutex_);
  const auto after = regions_.upper_bound(bytes.data());
  if (after == regions_.begin()) return false;
  const auto& [start, region] = *std::prev(after);
  const size_t offset =
      reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(start);
  return offset < region.size && bytes.size() <= region.size - offset;
}

absl::StatusOr<v1::Extent> Pool::Locate(std::span<const std::byte> bytes,
                                        const std::shared_ptr<Workspace>& workspace,
                                        absl::Time deadline) {
  for (;;) {
    Region* region = nullptr;  // The block keeps it.
    {
      Lock lock(mutex_);
      region = &RegionOf(bytes.data());
      if (region->handle->IsIn(workspace)) {
        v1::Extent extent;
        extent.set_region(region->handle->value());
        extent.set_offset(bytes.data() - region->memory.mapping.get());
        extent.set_size(bytes.size());
        return extent;
      }
    }
    RETURN_IF_ERROR(Reattach(*region, workspace, deadline));
  }
}

// One thread at a time, and Attach() fails in a workspace that has ended: so a call that began
// before a restart cannot put its handle in the place of a later one.
absl::Status Pool::Reattach(Region& region, const std::shared_ptr<Workspace>& workspace,
                            absl::Time deadline) {
  Lock turn(reattaching_);
  if (Lock lock(mutex_); region.handle->IsIn(workspace)) return absl::OkStatus();
  const auto attach = [&] { return workspace->Attach(region.memory.memfd.get(), deadline); };
  ASSIGN_OR_RETURN(const uint64_t value, MakingRoom(*workspace, deadline, attach));
  auto handle = std::make_unique<const Handle>(workspace, value);
  Lock lock(mutex_);
  region.handle.swap(handle);
  return absl::OkStatus();
}

Pool::Region& Pool::RegionOf(const std::byte* address) {
  return std::prev(regions_.upper_bound(address))->second;
}

}  // namespace warpmill::internal
