#include "server/engine/placement.h"

#include <algorithm>

#include "base/wire.h"
#include "kernels/core/basics.h"

namespace warpmill::engine {
namespace {

using Place = plan::Result::Place;

size_t Align(size_t offset) { return kernels::RoundUp(offset, kLentAlignment); }

}  // namespace

Placement::Placement(std::span<const plan::Result> results, std::span<std::byte> lent)
    : results_(results), lent_(lent), spots_(results.size()), gaps_{{0, lent.size()}} {}

std::optional<std::byte*> Placement::ClaimDirect(size_t result, size_t bound) {
  if (!results_[result].direct) return std::nullopt;
  const std::optional<std::byte*> address = TakeShared(results_[result], bound);
  if (address) spots_[result] = {Spot::Kind::kWritten, *address};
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
  for (Gap& gap : gaps_) {
    if (gap.begin + size > gap.end) continue;
    std::byte* const address = lent_.data() + gap.begin;
    gap.begin = Align(gap.begin + size);
    return address;
  }
  return std::nullopt;
}

// Direct results claimed their upper bounds. What they left unwritten can hold other results.
void Placement::ReclaimUnwritten(std::span<const int64_t> lengths) {
  absl::InlinedVector<std::span<std::byte>, 4> written;
  for (size_t i = 0; i < results_.size(); ++i) {
    if (spots_[i].kind == Spot::Kind::kWritten && results_[i].place == Place::kLent &&
        lengths[i] > 0) {
      written.emplace_back(spots_[i].address, lengths[i] * plan::Width(results_[i].type));
    }
  }
  std::ranges::sort(written, {}, &std::span<std::byte>::data);
  gaps_ = {{0, lent_.size()}};
  for (const std::span<std::byte> bytes : written) {
    const size_t offset = bytes.data() - lent_.data();
    gaps_.back().end = offset;
    gaps_.push_back({Align(offset + bytes.size()), lent_.size()});
  }
}

}  // namespace warpmill::engine
