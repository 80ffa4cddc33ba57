#include "server/backend/cuda/routine_cache.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "base/status.h"

namespace warpmill::backend::cuda {

RoutineCache::RoutineCache(const Context& context, std::unique_ptr<Compiler> compiler,
                           Target target)
    : context_(context),
      compiler_(std::move(compiler)),
      target_(std::move(target)),
      cores_(std::max(1, static_cast<int>(std::thread::hardware_concurrency()))),
      free_cores_(cores_) {}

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
  auto entry = std::make_shared<Entry>(MakeRoutine(operation, target_));
  for (const KernelSpec& spec : entry->routine->kernels()) {
    std::weak_ptr<Kernel>& known = by_source_[spec.source];
    std::shared_ptr<Kernel> kernel = known.lock();
    if (kernel == nullptr) known = kernel = std::make_shared<Kernel>(context_, *compiler_, spec);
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

absl::StatusOr<int> RoutineCache::Prepare(std::span<const plan::Operation* const> operations) {
  std::vector<std::shared_ptr<Kernel>> missing;
  for (const plan::Operation* operation : operations) {
    if (plan::Is<plan::Copy>(operation->primitive)) continue;
    const std::shared_ptr<const Entry> entry = Find(*operation);
    for (size_t i = 0; i < entry->kernels.size(); ++i) {
      const std::shared_ptr<Kernel>& kernel = entry->kernels[i];
      if (kernel->loaded() || entry->routine->kernels()[i].rare) continue;
      if (std::ranges::count(missing, kernel) == 0) missing.push_back(kernel);
    }
  }
  return missing.empty() ? 0 : LoadSideBySide(missing);
}

absl::StatusOr<int> RoutineCache::LoadSideBySide(std::span<const std::shared_ptr<Kernel>> kernels) {
  std::vector<absl::StatusOr<bool>> outcomes(kernels.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < kernels.size(); i = next++) {
      free_cores_.acquire();
      outcomes[i] = kernels[i]->Load();
      free_cores_.release();
    }
  };
  {
    std::vector<std::jthread> threads(std::min<size_t>(kernels.size(), cores_) - 1);
    for (std::jthread& thread : threads) thread = std::jthread(work);
    work();
  }
  int compiles = 0;
  for (const absl::StatusOr<bool>& outcome : outcomes) {
    RETURN_IF_ERROR(outcome.status());
    compiles += *outcome ? 1 : 0;
  }
  return compiles;
}

}  // namespace warpmill::backend::cuda
