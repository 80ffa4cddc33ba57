#include "server/engine/resident.h"

#include <utility>

#include "base/status.h"

namespace warpmill::engine {

Resident::Resident(Station& station, plan::Type type, size_t size, memory::Block block,
                   MemoryBudget::Share& payer)
    : station_(station),
      type_(type),
      share_(payer.Keep(memory::Allocator::Footprint(size))),
      block_(std::move(block)) {
  if (size < block_.bytes().size()) block_.Shrink(size);
}

absl::StatusOr<Resident::Use> Resident::BeginUse(User user, const Interrupt& interrupt) {
  Lock lock(mutex_);
  RETURN_IF_ERROR(line_.Await(mutex_, interrupt, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return uses_ == 0 || user_ == user;
  }));
  user_ = user;
  ++uses_;
  return Use(this);
}

void Resident::EndUse::operator()(Resident* array) const {
  Lock lock(array->mutex_);
  if (--array->uses_ == 0) array->line_.Notify();
}

}  // namespace warpmill::engine
