// Drives the sort that kernels/device/sort/arguments.h describes.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/count_grid.h"
#include "server/backend/cuda/routines/random_seed.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/sort_layout.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::CeilDiv;
using kernels::SortArgs;
using kernels::SortPolicy;
using kernels::SortShape;
using kernels::SortSide;
using kernels::SortTally;
using Payload = plan::Sort::Payload;

static_assert(sizeof(SortTally) <= Launcher::kMailboxBytes);

// The kernels for one shape of keys and payload.
struct SortKernels {
  SortShape shape;
  SortPolicy policy;
  bool segmented;
  int multiprocessors;
  int window;  // How many buckets can be counted at once.
  KernelId<SortArgs> fit_curve, count_buckets, place_buckets, split_buckets;
  KernelId<SortArgs> sort_tiny, report, finish_small;
  KernelId<SortArgs> choose_splitters, count_digits, place_digits, split_segments;
  KernelId<SortArgs> finish, finish_large, settle;
  KernelId<SortArgs> finish_runs, merge;

  bool Merges(int64_t length) const { return length <= (segmented ? 0 : policy.longest_merged); }
  // From this length on, the most buckets there can be are too full for `finish`.
  int64_t Crowded() const {
    return int64_t{kernels::kDigits} * kernels::kDigits * policy.Capacity() * 9 / 10;
  }
};

// One sort in progress.
class Sorting {
 public:
  Sorting(const SortKernels& kernels, kernels::OrderSpec order, bool wants_keys,
          const plan::Operands& operands, Launcher& launcher)
      : kernels_(kernels),
        launcher_(launcher),
        scratch_(operands.scratch),
        output_{operands.outputs[0], kernels.shape.stable() ? operands.outputs[1] : nullptr},
        args_{
            .order = order,
            .length = operands.length,
            .from = {const_cast<void*>(operands.arrays[0]),
                     operands.arrays.size() > 1 ? const_cast<void*>(operands.arrays[1]) : nullptr},
            .wants_keys = wants_keys,
            .capacity = kernels.policy.Capacity(),
            .longest = kernels.policy.Capacity(),
            .tile_size = kernels.policy.TileSize(),
            .offsets = static_cast<const int64_t*>(operands.aside),
            .segments = operands.size,
            .small_capacity = kernels.policy.Small().Capacity(),
            .ticket = launcher.ticket(),
            .report = static_cast<SortTally*>(launcher.mailbox())} {}

  absl::Status Run() {
    if (args_.length == 0) return absl::OkStatus();
    if (kernels_.Merges(args_.length)) return Merge();
    const SortLayout layout(kernels_.shape, kernels_.policy, args_.length, kernels_.segmented,
                            scratch_);
    const SortSide input = args_.from;
    const auto start_over = [&] {
      args_.from = input;
      next_ = layout.spare;
      after_next_ = {output_.keys, kernels_.shape.indices ? layout.spare_indices : output_.values};
    };
    start_over();
    args_.tables = layout.tables;
    RETURN_IF_ERROR(launcher_.Zero(args_.tables.tally, layout.first_level_zeros));
    if (kernels_.segmented) {
      RETURN_IF_ERROR(FirstLevelOfSegments());
      if (args_.report->segments == 0) return absl::OkStatus();
    } else {
      const bool crowded = args_.length >= kernels_.Crowded();
      if (crowded) args_.longest = kernels_.policy.Large().Capacity();
      RETURN_IF_ERROR(FirstLevel(layout));
      if (kernels_.shape.narrow()) return Settle();
      RETURN_IF_ERROR(Output(crowded ? kernels_.finish_large : kernels_.finish, layout.buckets));
      args_.longest = args_.capacity;
    }
    while (true) {
      RETURN_IF_ERROR(launcher_.Wait());
      const SortTally left = *args_.report;
      if (left.segments == 0) return absl::OkStatus();
      if (left.skipped) start_over();
      RETURN_IF_ERROR(NextLevel(left));
    }
  }

 private:
  absl::Status Merge() {
    const MergeLayout layout(kernels_.shape, kernels_.policy, args_.length, scratch_);
    const bool wants_keys = args_.wants_keys;
    const auto launch = [&](KernelId<SortArgs> kernel, int64_t keys_each, int passes_left) {
      args_.to = passes_left % 2 == 0 ? output_ : layout.spare;
      args_.wants_keys = wants_keys || passes_left > 0;
      return launcher_.Launch(kernel, {CeilDiv(args_.length, keys_each)}, args_);
    };
    args_.run = layout.run;
    RETURN_IF_ERROR(launch(kernels_.finish_runs, layout.run, layout.passes));
    for (int left = layout.passes - 1; left >= 0; --left, args_.run *= 2) {
      args_.from = args_.to;
      RETURN_IF_ERROR(launch(kernels_.merge, kernels::SortMerges::kTile, left));
    }
    return absl::OkStatus();
  }

  absl::Status FirstLevelOfSegments() {
    // A short array is spread over more warps.
    const int64_t keys_each = std::clamp<int64_t>(args_.length >> 12, 128, 1024);
    constexpr int kWarps = kernels::kSortSegmentThreads / kernels::kWarpSize;
    args_.segments_each = static_cast<int>(
        std::clamp<int64_t>(keys_each * args_.segments / args_.length, 1, kernels::kWarpSize));
    RETURN_IF_ERROR(
        Output(kernels_.sort_tiny, CeilDiv(args_.segments, int64_t{kWarps} * args_.segments_each)));
    RETURN_IF_ERROR(launcher_.Launch(kernels_.report, {1}, args_));
    RETURN_IF_ERROR(launcher_.Wait());
    RETURN_IF_ERROR(Output(kernels_.finish_small, args_.report->small_finishes));
    return Output(kernels_.finish, args_.report->finishes);
  }

  absl::Status FirstLevel(const SortLayout& layout) {
    args_.buckets = layout.buckets;
    args_.fine_bits = layout.fine_bits;
    if (!kernels_.shape.narrow()) RETURN_IF_ERROR(FitCurve());
    RETURN_IF_ERROR(CountBuckets());
    RETURN_IF_ERROR(launcher_.Launch(kernels_.place_buckets, {layout.coarse_digits}, args_));
    if (kernels_.shape.narrow() && !kernels_.shape.stable()) return absl::OkStatus();

    if (layout.coarse_digits > 1) {
      args_.coarse = true;
      RETURN_IF_ERROR(
          Split(kernels_.split_buckets, CeilDiv<int64_t>(args_.length, args_.tile_size)));
      args_.coarse = false;
    }
    return Split(kernels_.split_buckets, args_.length / args_.tile_size + layout.coarse_digits);
  }

  absl::Status FitCurve() {
    // With this many, a bucket seldom outgrows its slack by chance.
    constexpr int64_t kSamplesPerBucket = 256;
    constexpr int64_t kMaxBlocks = 128;
    const auto blocks =
        CeilDiv<int64_t>(args_.buckets * kSamplesPerBucket, kernels::SortCurve::kSamplesPerBlock);
    args_.seed = RandomSeed();
    return launcher_.Launch(kernels_.fit_curve, {std::min(blocks, kMaxBlocks)}, args_);
  }

  absl::Status CountBuckets() {
    const CountGrid counting(args_.length, args_.buckets, kernels_.window,
                             kernels_.multiprocessors);
    args_.window = counting.window;
    return launcher_.Launch(kernels_.count_buckets, counting.grid, args_);
  }

  absl::Status NextLevel(const SortTally& level) {
    kernels::SortTables& tables = args_.tables;
    std::swap(tables.segments, tables.next_segments);
    const ptrdiff_t zeros = reinterpret_cast<std::byte*>(tables.counts + level.digits) -
                            reinterpret_cast<std::byte*>(tables.tally);
    RETURN_IF_ERROR(launcher_.Zero(tables.tally, zeros));
    args_.seed = RandomSeed();
    RETURN_IF_ERROR(launcher_.Launch(kernels_.choose_splitters, {level.segments}, args_));
    RETURN_IF_ERROR(launcher_.Launch(kernels_.count_digits, {level.tiles}, args_));
    RETURN_IF_ERROR(launcher_.Launch(kernels_.place_digits, {level.segments}, args_));
    RETURN_IF_ERROR(Split(kernels_.split_segments, level.tiles));
    RETURN_IF_ERROR(Settle());
    return Output(kernels_.finish, level.digits / 2);
  }

  // Moves the keys that are still unsorted to the other side.
  absl::Status Split(KernelId<SortArgs> kernel, int64_t tiles) {
    if (kernels_.shape.stable()) {
      const int64_t words = kernels::SortTables::kFirstStatus + tiles * kernels::kDigits;
      RETURN_IF_ERROR(launcher_.Zero(args_.tables.statuses, words * sizeof(uint64_t)));
    }
    args_.to = next_;
    RETURN_IF_ERROR(launcher_.Launch(kernel, {tiles}, args_));
    args_.from = next_;
    std::swap(next_, after_next_);
    return absl::OkStatus();
  }

  absl::Status Settle() { return Output(kernels_.settle, int64_t{kernels_.multiprocessors} * 8); }

  absl::Status Output(KernelId<SortArgs> kernel, int64_t blocks) {
    args_.to = output_;
    return launcher_.Launch(kernel, {blocks}, args_);
  }

  const SortKernels& kernels_;
  Launcher& launcher_;
  std::span<std::byte> scratch_;
  SortSide output_;
  SortSide next_{};
  SortSide after_next_{};
  SortArgs args_;  // Its `from` is where the unsorted keys are.
};

std::string Spell(SortShape shape) {
  return absl::StrFormat("SortShape{%d, %d, %v, %v}", shape.key_bytes, shape.payload_bytes,
                         shape.float_keys, shape.indices);
}

std::string Spell(SortShape shape, SortPolicy policy) {
  return absl::StrCat(Spell(shape), ", ", cuda::Spell("SortPolicy", policy));
}

class SortRoutine final : public Routine {
 public:
  SortRoutine(const plan::Sort& sort, const Target& target)
      : order_(plan::VisitType(
            sort.key, [&]<class T> { return kernels::OrderSpec::Of<T>(sort.descending); })),
        wants_keys_(sort.wants_keys) {
    SortShape shape{.key_bytes = plan::Width(sort.key),
                    .payload_bytes = sort.payload == Payload::kValues ? plan::Width(sort.value) : 0,
                    .float_keys = plan::IsFloat(sort.key),
                    .indices = sort.payload == Payload::kIndices};
    if (shape.indices) {
      shape.payload_bytes = sizeof(uint64_t);
      past_32_bits_ = AddKernels(shape, sort.segmented, target, kPast32Bits);
      shape.payload_bytes = sizeof(uint32_t);
    }
    kernels_ = AddKernels(shape, sort.segmented, target, /*shortest=*/0);
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    const SortKernels& kernels = KernelsFor(length);
    if (kernels.Merges(length)) {
      return MergeLayout(kernels.shape, kernels.policy, length).scratch_bytes;
    }
    return SortLayout(kernels.shape, kernels.policy, length, kernels.segmented).scratch_bytes;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Sorting(KernelsFor(operands.length), order_, wants_keys_, operands, launcher).Run();
  }

 private:
  static constexpr int64_t kPast32Bits = (int64_t{1} << 32) + 1;

  const SortKernels& KernelsFor(int64_t length) const {
    return past_32_bits_ && length >= kPast32Bits ? *past_32_bits_ : kernels_;
  }

  SortKernels AddKernels(SortShape shape, bool segmented, const Target& target, int64_t shortest) {
    const SortPolicy policy = target.Tune("sort", SortPolicyFor(target.architecture, shape));
    const int window = std::min(CountedAtOnce(target.architecture),
                                shape.key_bytes == 1 ? kernels::kDigits : 1 << 16);
    SortKernels k{shape, policy, segmented, target.multiprocessors, window};
    // Kernels that never touch the payload serve every kind of it.
    const std::string keys = Spell({shape.key_bytes, shape.stable() ? 1 : 0, shape.float_keys});
    // The kernels come in the order of the lengths from which they are needed.
    std::optional<int64_t> longest;
    const auto from_length = [&](int64_t length) {
      shortest = std::max(shortest, length);
      longest.reset();
    };
    const auto add = [&](KernelId<SortArgs>& id, std::string_view header, std::string_view name,
                         std::string_view arguments, int threads, int blocks = 1,
                         int shared_bytes = 0) {
      KernelSpec spec = WriteKernel({name, absl::StrCat("sort/", header), threads, blocks,
                                     "const __grid_constant__ SortArgs args",
                                     absl::StrFormat("  %s<%s>(args);\n", name, arguments)},
                                    shared_bytes);
      spec.shortest = shortest;
      spec.longest = longest;
      Add(id, std::move(spec));
    };
    const auto add_split = [&](KernelId<SortArgs>& id, std::string_view header,
                               std::string_view name) {
      add(id, header, name, Spell(shape, policy), policy.threads, policy.split_blocks,
          policy.SplitBytes(shape));
    };
    const auto add_finish = [&](KernelId<SortArgs>& id, std::string_view name, SortPolicy sized) {
      add(id, "finish", name, Spell(shape, sized), sized.threads, sized.finish_blocks,
          sized.FinishBytes(shape));
    };
    constexpr int kThreads = kernels::kSortSegmentThreads;

    if (!segmented && shortest <= policy.longest_merged) {
      longest = policy.longest_merged;
      add_finish(k.finish_runs, "SortFinishRuns", policy.Quick());
      add(k.merge, "merge", "SortMerge", Spell(shape), kernels::SortMerges::kThreads);
      from_length(policy.longest_merged + 1);
    }
    if (!shape.narrow()) add_finish(k.finish, "SortFinish", policy);
    if (segmented) {
      add(k.sort_tiny, "segments", "SortTinySegments", Spell(shape), kThreads,
          shape.stable() ? 3 : 4);
      add(k.report, "segments", "SortReport", "", 1);
      add_finish(k.finish_small, "SortFinishSmall", policy.Small());
      from_length(policy.Capacity() + 1);
    } else {
      if (!shape.narrow() || shape.stable())
        add_split(k.split_buckets, "buckets", "SortSplitBuckets");
      if (!shape.narrow()) {
        add(k.fit_curve, "curve", "SortFitCurve", keys, kernels::SortCurve::kThreads);
      }
      add(k.count_buckets, "buckets", "SortCountBuckets", keys,
          kernels::CountPolicy({shape.key_bytes, shape.key_bytes}).threads, 1, 4 * window);
      add(k.place_buckets, "buckets", "SortPlaceBuckets", keys, kernels::kSortPlaceThreads);
    }
    add(k.settle, "finish", "SortSettle", Spell(shape), kernels::kSortSettleThreads);
    if (shape.narrow()) return k;
    add_split(k.split_segments, "splitters", "SortSplitSegments");
    add(k.choose_splitters, "splitters", "SortChooseSplitters", keys, kThreads);
    add(k.count_digits, "splitters", "SortCountDigits", keys, kThreads);
    add(k.place_digits, "splitters", "SortPlaceDigits", keys, kThreads);
    from_length(k.Crowded());
    if (!segmented) add_finish(k.finish_large, "SortFinish", policy.Large());
    return k;
  }

  kernels::OrderSpec order_;
  bool wants_keys_;
  SortKernels kernels_{};
  std::optional<SortKernels> past_32_bits_;  // Indices travel in 32 bits while they fit.
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Sort& sort, const plan::Formula& /*formula*/,
                              const Target& target) {
  return std::make_unique<SortRoutine>(sort, target);
}

}  // namespace warpmill::backend::cuda
