#include "server/backend/cuda/routine_cache.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "base/status.h"
#include "server/backend/cuda/routines/work_limit.h"

namespace warpmill::backend::cuda {

RoutineCache::RoutineCache(const Context& context, std::unique_ptr<Compiler> compiler,
                           Target target)
    : context_(context),
      compiler_(std::move(compiler)),
      target_(std::move(target)),
      cores_(std::max(1, static_cast<int>(std::thread::hardware_concurrency()))),
      spare_threads_(ptrdiff_t{4} * cores_) {}

std::shared_ptr<const RoutineCache::Entry> RoutineCache::Find(const plan::Operation& operation) {
  // Unloading can wait for the device, so it happens after the lock is let go.
  std::shared_ptr<const Entry> evicted;
  const Lock lock(mutex_);
  auto found = slots_.find(operation);
  if (found == slots_.end()) {
    if (slots_.size() == kMaxEntries) evicted = EvictOldest();
    found = slots_.emplace(operation, Slot{MakeEntry(operation)}).first;
  }
  found->second.last_use = ++uses_;
  return found->second.entry;
}

std::shared_ptr<const RoutineCache::Entry> RoutineCache::MakeEntry(
    const plan::Operation& operation) {
  auto entry =
      std::make_shared<Entry>(MakeRoutine(operation, target_), MaxLength(operation, target_));
  for (const KernelSpec& spec : entry->routine->kernels()) {
    std::weak_ptr<Kernel>& known = by_source_[spec.source];
    std::shared_ptr<Kernel> kernel = known.lock();
    if (kernel == nullptr)
      known = kernel = std::make_shared<Kernel>(context_, *compiler_, census_, spec);
    entry->kernels.push_back(std::move(kernel));
  }
  return entry;
}

std::shared_ptr<const RoutineCache::Entry> RoutineCache::EvictOldest() {
  absl::erase_if(by_source_, [](const auto& known) { return known.second.expired(); });
  const auto oldest =
      std::ranges::min_element(slots_, {}, [](const auto& slot) { return slot.second.last_use; });
  return std::move(slots_.extract(oldest).mapped().entry);
}

absl::StatusOr<Device::Prepared> RoutineCache::Prepare(std::span<const plan::Forecast> launches,
                                                       Device::Throttle throttle) {
  const auto entries = std::make_shared<std::vector<std::shared_ptr<const Entry>>>();
  std::vector<std::shared_ptr<Kernel>> missing;
  for (const auto& [operation, length] : launches) {
    if (plan::Is<plan::Copy>(operation->primitive)) continue;
    const Entry& entry = *entries->emplace_back(Find(*operation));
    for (size_t i = 0; i < entry.kernels.size(); ++i) {
      const std::shared_ptr<Kernel>& kernel = entry.kernels[i];
      if (kernel->loaded() || !entry.routine->kernels()[i].IsLikelyAt(length)) continue;
      if (!std::ranges::contains(missing, kernel)) missing.push_back(kernel);
    }
  }
  // Those that hold a tile in shared memory take longest, so they start first.
  std::ranges::stable_sort(missing, std::greater(),
                           [](const auto& kernel) { return kernel->spec().shared_bytes; });
  ASSIGN_OR_RETURN(const int compiles, missing.empty() ? 0 : LoadSideBySide(missing, throttle));
  return Device::Prepared{compiles, entries};
}

absl::StatusOr<int> RoutineCache::LoadSideBySide(std::span<const std::shared_ptr<Kernel>> kernels,
                                                 Device::Throttle throttle) {
  std::atomic<size_t> next = 0;
  std::atomic<int> compiles = 0;
  const auto work = [&]() -> absl::Status {
    for (size_t i = next++; i < kernels.size(); i = next++) {
      RETURN_IF_ERROR(throttle([&]() -> absl::Status {
        ASSIGN_OR_RETURN(const bool compiled, kernels[i]->Load());
        compiles += compiled ? 1 : 0;
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  };

  std::vector<std::future<absl::Status>> others;
  const size_t wanted = std::min<size_t>(kernels.size(), cores_) - 1;
  while (others.size() < wanted && spare_threads_.try_acquire()) {
    others.push_back(std::async(std::launch::async, work));
  }
  absl::Status status = work();
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  spare_threads_.release(std::ssize(others));
  RETURN_IF_ERROR(status);
  return compiles.load();
}

}  // namespace warpmill::backend::cuda
