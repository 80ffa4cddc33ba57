#include "server/backend/cuda/routines/sort_layout.h"

#include <algorithm>
#include <bit>

#include "server/memory/allocator.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::CeilDiv;
using kernels::SortTables;

// Cuts scratch memory into arrays. Without memory, it only adds up their sizes.
class ScratchCutter {
 public:
  explicit ScratchCutter(std::byte* base) : base_(base) {}

  template <class T = std::byte>
  T* Take(int64_t count) {
    std::byte* start = base_ == nullptr ? nullptr : base_ + size_;
    size_ += memory::Allocator::Footprint(count * sizeof(T));
    return reinterpret_cast<T*>(start);
  }

  template <class T>
  kernels::SortList<T> TakeList(int64_t room) {
    return {Take<T>(room), room};
  }

  size_t size() const { return size_; }

 private:
  std::byte* base_;
  size_t size_ = 0;
};

}  // namespace

SortLayout::SortLayout(kernels::SortShape shape, kernels::SortPolicy policy, int64_t length,
                       bool segmented, std::span<std::byte> scratch) {
  constexpr int64_t kDigits = kernels::kDigits;
  buckets = segmented ? 1
            : shape.narrow()
                ? 1 << (8 * shape.key_bytes)
                : std::min(CeilDiv<int64_t>(length, policy.BucketSize()), kDigits * kDigits);
  // Two splits share the bits evenly, as fewer digits make longer runs.
  const int bits = std::bit_width(buckets - 1);
  fine_bits = buckets <= kDigits ? bits : CeilDiv(bits, 2);
  coarse_digits = CeilDiv(buckets, 1U << fine_bits);

  // Bounds for any later level. A segment of c capacities has under 1.6c + 1 parts, and fewer than
  // four digits for each.
  const int64_t segments = shape.narrow() ? 0 : CeilDiv<int64_t>(length, policy.Capacity());
  const int64_t digits =
      std::max<int64_t>(int64_t{coarse_digits} << fine_bits, 11 * (segments + 1));
  const int64_t tiles = length / policy.TileSize() + std::max<int64_t>(segments, coarse_digits);

  if (shape.has_counting() && !segmented) {
    most_codes = shape.narrow() ? buckets : std::min<int64_t>(length / 32, 1 << 21);
  }
  const int64_t long_runs =
      std::min<int64_t>(most_codes, length / kernels::SortCodes::kLongestWritten);

  ScratchCutter cutter(scratch.data());
  tables.tally = cutter.Take<kernels::SortTally>(1);
  const int64_t counts = std::max<int64_t>(digits, shape.narrow() ? 0 : most_codes);
  const int64_t radix_tiles = shape.has_radix() && !segmented ? length / policy.TileSize() + 1 : 0;
  status_words = SortTables::kFirstStatus + (shape.stable() ? tiles : radix_tiles) * kDigits;
  // Keys alone need statuses only in a radix sort, which does not use these counts.
  tables.counts = cutter.Take<uint64_t>(shape.stable() ? counts : std::max(counts, status_words));
  tables.statuses = shape.stable() ? cutter.Take<uint64_t>(status_words) : tables.counts;
  tables.settled =
      cutter.Take<kernels::SettledRun>(shape.narrow() ? buckets : std::max(digits / 2, long_runs));
  if (!shape.narrow()) {
    tables.splitters = cutter.Take(digits / 2 * shape.key_bytes);
    tables.segments = cutter.TakeList<kernels::SortSegment>(segments);
    tables.next_segments = cutter.TakeList<kernels::SortSegment>(segments);
    tables.finishes = cutter.TakeList<kernels::SortRange>(
        digits +
        (segmented ? length / policy.Small().Capacity() + kernels::TinySegments::kFew : 0));
    tables.small_finishes = cutter.TakeList<kernels::SortRange>(
        segmented ? length / kernels::TinySegments::kLongest : 0);
  }
  if (!shape.narrow() || shape.stable()) {
    tables.cursors = cutter.Take<uint64_t>(digits);
    tables.coarse_cursors = cutter.Take<uint64_t>(kDigits * SortTables::kCoarseStride);
    tables.tiles = cutter.Take<kernels::SortTile>(tiles);
    spare.keys = cutter.Take(length * shape.key_bytes);
  }
  if (shape.stable()) {
    spare.values = cutter.Take(length * shape.payload_bytes);
    if (shape.indices) spare_indices = cutter.Take(length * shape.payload_bytes);
  }
  scratch_bytes = cutter.size();
}

size_t SortLayout::PlaceFirstLevel(SortTables& first, std::byte* zeros) const {
  ScratchCutter cutter(zeros);
  first.tally = cutter.Take<kernels::SortTally>(1);
  constexpr int64_t kByteCounts = int64_t{4} * kernels::kDigits;  // Of a radix sort.
  first.counts =
      cutter.Take<uint64_t>(std::max<int64_t>(int64_t{coarse_digits} << fine_bits, kByteCounts));
  first.curve = cutter.Take<kernels::SortCurve>(1);
  const auto tree =
      kernels::TileTree::For(CeilDiv<int64_t>(most_codes, kernels::SortCodes::kThreads));
  first.tree.words = reinterpret_cast<uint64_t*>(cutter.Take(tree.Bytes(sizeof(uint64_t))));
  return cutter.size();
}

MergeLayout::MergeLayout(kernels::SortShape shape, kernels::SortPolicy policy, int64_t length,
                         std::span<std::byte> scratch)
    : run(policy.Quick().Capacity()) {
  if (length <= run) return;
  // The runs are as short as the fewest passes allow.
  constexpr int kUnit = kernels::SortMerges::kTile / 2;
  const int64_t units = CeilDiv<int64_t>(length, kUnit);
  passes = static_cast<int>(std::bit_width<uint64_t>((units - 1) / (run / kUnit)));
  run = static_cast<int>(CeilDiv(units, int64_t{1} << passes)) * kUnit;

  ScratchCutter cutter(scratch.data());
  spare.keys = cutter.Take(length * shape.key_bytes);
  spare.values = cutter.Take(length * (shape.indices ? 8 : shape.payload_bytes));
  scratch_bytes = cutter.size();
}

}  // namespace warpmill::backend::cuda
