#include "server/engine/placement.h"

#include <algorithm>
#include <utility>

#include "base/wire.h"
#include "kernels/core/basics.h"

namespace warpmill::engine {
namespace {

using Place = plan::Result::Place;

size_t Align(size_t offset) { return kernels::RoundUp(offset, kLentAlignment); }

}  // namespace

Placement::Placement(std::span<const plan::Result> results, std::span<std::byte> lent)
    : results_(results),
      lent_(lent),
      spots_(results.size()),
      unclaimed_(std::ranges::count(results, Place::kLent, &plan::Result::place)) {}

std::optional<std::byte*> Placement::ClaimDirect(size_t result, size_t bound) {
  const plan::Result& claimant = results_[result];
  const bool lent = claimant.place == Place::kLent;
  // Behind an open end it would cut the free room in two, and a third result might fit neither
  // part.
  if (!claimant.direct || (lent && open_ended_ && unclaimed_ > 1)) return std::nullopt;
  const std::optional<std::byte*> address = TakeShared(claimant, bound);
  if (!address) return std::nullopt;
  spots_[result] = {Spot::Kind::kWritten, *address};
  if (lent) {
    open_ended_ = claimant.may_fall_short;
    --unclaimed_;
  }
  return address;
}

std::span<const Placement::Spot> Placement::Decide(std::span<const int64_t> lengths) {
  ReclaimUnwritten(lengths);
  size_t inline_room = kMaxInlineBytes;
  for (size_t i = 0; i < results_.size(); ++i) {
    const plan::Result& result = results_[i];
    if (spots_[i].kind == Spot::Kind::kWritten) continue;
    const size_t size = lengths[i] * plan::Width(result.type);
    if (result.place == Place::kNumbers || result.place == Place::kPacked) {
      const size_t cost = result.place == Place::kNumbers ? lengths[i] * sizeof(double) : size;
      if (cost > inline_room) continue;
      inline_room -= cost;
      spots_[i].kind = Spot::Kind::kInline;
    } else if (const std::optional<std::byte*> address = TakeShared(result, size)) {
      spots_[i] = {Spot::Kind::kShared, *address};
    }
  }
  return spots_;
}

std::optional<std::byte*> Placement::TakeShared(const plan::Result& result, size_t size) {
  if (result.place == Place::kDestination && size <= result.destination.size()) {
    return result.destination.data();
  }
  if (result.place != Place::kLent || lent_.data() == nullptr) return std::nullopt;
  if (size == 0) return lent_.data();
  if (taken_ + size > lent_.size()) return std::nullopt;
  return lent_.data() + std::exchange(taken_, Align(taken_ + size));
}

// Direct results claimed their upper bounds. What they left unwritten can hold other results.
void Placement::ReclaimUnwritten(std::span<const int64_t> lengths) {
  taken_ = 0;
  for (size_t i = 0; i < results_.size(); ++i) {
    if (spots_[i].kind != Spot::Kind::kWritten || results_[i].place != Place::kLent) continue;
    const size_t size = lengths[i] * plan::Width(results_[i].type);
    taken_ = std::max(taken_, Align(spots_[i].address - lent_.data() + size));
  }
}

}  // namespace warpmill::engine
