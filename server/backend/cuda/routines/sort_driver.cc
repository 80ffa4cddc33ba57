#include "server/backend/cuda/routines/sort_driver.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "server/backend/cuda/routines/count_grid.h"
#include "server/backend/cuda/routines/random_seed.h"
#include "server/backend/cuda/routines/sort_layout.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::CeilDiv;
using kernels::SortArgs;
using kernels::SortRoute;
using kernels::SortSide;
using kernels::SortTally;

struct Mail {
  SortTally report;
  kernels::SortVerdict verdict;
  bool listed;
};
static_assert(sizeof(Mail) <= Launcher::kMailboxBytes);

// An array that fits the cache: finishes runs, and merges them.
absl::Status SortByMerging(const SortKernels& kernels, SortArgs args, std::span<std::byte> scratch,
                           Launcher& launcher) {
  const MergeLayout layout(kernels.shape, kernels.policy, args.length, scratch);
  const SortSide output = args.to;
  const bool wants_keys = args.wants_keys;
  const auto launch = [&](KernelId<SortArgs> kernel, int64_t keys_each, int passes_left) {
    args.to = passes_left % 2 == 0 ? output : layout.spare;
    args.wants_keys = wants_keys || passes_left > 0;
    return launcher.Launch(kernel, {CeilDiv(args.length, keys_each)}, args);
  };
  args.run = layout.run;
  RETURN_IF_ERROR(launch(kernels.finish_runs, layout.run, layout.passes));
  for (int left = layout.passes - 1; left >= 0; --left, args.run *= 2) {
    args.from = args.to;
    RETURN_IF_ERROR(launch(kernels.merge, kernels::SortMerges::kTile, left));
  }
  return absl::OkStatus();
}

// Any other sort, in progress.
class Splitting {
 public:
  Splitting(const SortKernels& kernels, const SortArgs& args, std::span<std::byte> scratch,
            Launcher& launcher)
      : kernels_(kernels),
        launcher_(launcher),
        mail_(*static_cast<Mail*>(launcher.mailbox())),
        layout_(kernels.shape, kernels.policy, args.length, kernels.segmented, scratch),
        output_(args.to),
        next_(layout_.spare),
        after_next_{output_.keys, kernels.shape.indices ? layout_.spare_indices : output_.values},
        args_(args) {
    args_.tables = layout_.tables;
    args_.capacity = args_.longest = kernels.policy.Capacity();
    args_.tile_size = kernels.policy.TileSize();
    args_.radix_percent = kernels.policy.radix_percent;
    args_.buckets = layout_.buckets;
    args_.fine_bits = layout_.fine_bits;
    // Keys of four bytes are split in less time than atomics in global memory take.
    args_.most_codes_on_chip = CountGrid::kMaxWindows * kernels.window;
    args_.most_codes = std::min(
        layout_.most_codes, kernels.shape.key_bytes == 8 ? UINT32_MAX : args_.most_codes_on_chip);
    args_.ticket = launcher.ticket();
    args_.report = &mail_.report;
    args_.verdict = &mail_.verdict;
  }

  absl::Status Run() {
    ASSIGN_OR_RETURN(std::byte* const zeros,
                     launcher_.TakeZeros(layout_.PlaceFirstLevel(args_.tables, nullptr)));
    layout_.PlaceFirstLevel(args_.tables, zeros);
    if (kernels_.shape.narrow()) return SortNarrow();
    ASSIGN_OR_RETURN(const bool may_be_more,
                     kernels_.segmented ? FirstLevelOfSegments() : FirstLevel());
    while (may_be_more) {
      RETURN_IF_ERROR(launcher_.Wait());
      if (mail_.report.segments == 0 || args_.offsets.IsReported()) break;
      RETURN_IF_ERROR(NextLevel(mail_.report));
    }
    return absl::OkStatus();
  }

 private:
  // Gives whether a further level may be needed. If not, it has waited for the offsets' check.
  absl::StatusOr<bool> FirstLevelOfSegments() {
    using kernels::TinySegments;
    constexpr int kWarps = kernels::kSortSegmentThreads / kernels::kWarpSize;
    const int64_t segments = args_.offsets.segments;
    // A short array is spread over more warps, and spared every launch and wait that it may not
    // need.
    const int64_t keys_each = std::clamp<int64_t>(args_.length >> 12, 128, 1024);
    const bool seems_tiny = args_.length <= std::min(segments * TinySegments::kLongest, 1L << 22);
    const bool few = segments <= TinySegments::kFew;
    args_.segments_each = static_cast<int>(std::clamp<int64_t>(
        keys_each * segments / std::max(args_.length, 1L), 1, kernels::kWarpSize));
    args_.small_capacity = few ? TinySegments::kLongest : kernels_.policy.Small().Capacity();
    mail_.listed = false;
    args_.listed = seems_tiny ? &mail_.listed : nullptr;

    RETURN_IF_ERROR(
        Output(kernels_.sort_tiny, CeilDiv(segments + 1, int64_t{kWarps} * args_.segments_each)));
    if (seems_tiny) {
      RETURN_IF_ERROR(launcher_.Wait());
      if (!mail_.listed) return false;
    }
    if (few) {
      RETURN_IF_ERROR(Output(kernels_.finish, std::max(segments, 1L)));
      return true;
    }
    RETURN_IF_ERROR(launcher_.Launch(kernels_.report, {1}, args_));
    RETURN_IF_ERROR(launcher_.Wait());
    if (args_.offsets.IsReported()) return false;
    const SortTally listed = mail_.report;
    RETURN_IF_ERROR(Output(kernels_.finish_small, listed.small_finishes));
    RETURN_IF_ERROR(Output(kernels_.finish, listed.finishes));
    return listed.segments > 0;
  }

  // Each key's code is its bucket.
  absl::Status SortNarrow() {
    if (kernels_.shape.has_counting()) return SortByCounting({0, layout_.buckets});
    RETURN_IF_ERROR(PlaceBuckets());
    RETURN_IF_ERROR(SplitIntoBuckets());
    return Settle();
  }

  // Gives whether a further level may be needed.
  absl::StatusOr<bool> FirstLevel() {
    const bool is_long = args_.length >= kernels_.Crowded();
    RETURN_IF_ERROR(FitCurve());
    // This keeps the device busy while the verdict travels, and does nothing on any other route.
    if (is_long) args_.longest = kernels_.policy.Large().Capacity();
    RETURN_IF_ERROR(PlaceBuckets());
    args_.longest = args_.capacity;

    ASSIGN_OR_RETURN(const uint32_t word, launcher_.Await(mail_.verdict.route));
    const SortRoute route{word};
    if (route == SortRoute::kRadix) {
      RETURN_IF_ERROR(SortByBytes());
    } else if (route == SortRoute::kCounting) {
      args_.tables.counts = layout_.tables.counts;
      RETURN_IF_ERROR(
          launcher_.Zero(args_.tables.counts, mail_.verdict.codes.count * sizeof(uint64_t)));
      RETURN_IF_ERROR(SortByCounting(mail_.verdict.codes));
      RETURN_IF_ERROR(Output(kernels_.finish, /*blocks=*/2));
    } else if (route == SortRoute::kSplitters) {
      const auto all = kernels::SortSegment::Of({0, args_.length}, args_.capacity);
      RETURN_IF_ERROR(
          NextLevel({.segments = 1, .tiles = all.Tiles(args_.tile_size), .digits = all.Digits()}));
    } else {
      RETURN_IF_ERROR(SplitIntoBuckets());
      RETURN_IF_ERROR(Output(is_long ? kernels_.finish_large : kernels_.finish, layout_.buckets));
    }
    return route != SortRoute::kRadix;
  }

  absl::Status PlaceBuckets() {
    RETURN_IF_ERROR(Count(kernels_.count_buckets, args_.buckets));
    return launcher_.Launch(kernels_.place_buckets, {layout_.coarse_digits}, args_);
  }

  // Leaves the strays unsorted.
  absl::Status SortByCounting(kernels::SortCodes codes) {
    args_.codes = codes;
    args_.to = next_;
    if (kernels_.shape.narrow() || codes.count <= args_.most_codes_on_chip) {
      RETURN_IF_ERROR(Count(kernels_.count_codes, codes.count));
    } else {
      args_.window = 0;
      const Grid grid{.x = int64_t{kernels_.multiprocessors} * 8, .shared_bytes = 0};
      RETURN_IF_ERROR(launcher_.Launch(kernels_.count_codes, grid, args_));
    }
    TurnSides();
    auto tree = kernels::TileTree::For(CeilDiv<int64_t>(codes.count, kernels::SortCodes::kThreads));
    tree.words = args_.tables.tree.words;
    args_.tables.tree = tree;
    RETURN_IF_ERROR(Output(kernels_.place_codes, tree.tiles));
    return Settle();
  }

  absl::Status SplitIntoBuckets() {
    if (layout_.coarse_digits > 1) {
      args_.coarse = true;
      RETURN_IF_ERROR(
          Split(kernels_.split_buckets, CeilDiv<int64_t>(args_.length, args_.tile_size)));
      args_.coarse = false;
    }
    return Split(kernels_.split_buckets, args_.length / args_.tile_size + layout_.coarse_digits);
  }

  absl::Status SortByBytes() {
    args_.buckets = kernels::kDigits;
    args_.fine_bits = 0;
    args_.coarse = true;
    RETURN_IF_ERROR(
        Count(kernels_.count_bytes, int64_t{kernels_.shape.key_bytes} * kernels::kDigits));
    const bool wants_keys = args_.wants_keys;
    for (; args_.radix_pass < kernels_.shape.key_bytes; ++args_.radix_pass) {
      const bool is_last = args_.radix_pass == kernels_.shape.key_bytes - 1;
      if (is_last) next_ = output_;
      args_.wants_keys = wants_keys || !is_last;
      RETURN_IF_ERROR(Split(kernels_.split_bytes, CeilDiv<int64_t>(args_.length, args_.tile_size),
                            /*radix=*/true));
    }
    return absl::OkStatus();
  }

  absl::Status FitCurve() {
    // With this many, a bucket seldom outgrows its slack by chance.
    constexpr int64_t kSamplesPerBucket = 256;
    constexpr int64_t kMaxBlocks = 128;
    const auto blocks =
        CeilDiv<int64_t>(args_.buckets * kSamplesPerBucket, kernels::SortCurve::kSamplesPerBlock);
    args_.seed = RandomSeed();
    mail_.verdict.route = 0;
    return launcher_.Launch(kernels_.fit_curve, {std::min(blocks, kMaxBlocks)}, args_);
  }

  absl::Status Count(KernelId<SortArgs> kernel, int64_t bins) {
    const CountGrid counting(args_.length, bins, kernels_.window, kernels_.multiprocessors);
    args_.window = counting.window;
    return launcher_.Launch(kernel, counting.grid, args_);
  }

  absl::Status NextLevel(SortTally level) {
    kernels::SortTables& tables = args_.tables;
    tables.tally = layout_.tables.tally;
    tables.counts = layout_.tables.counts;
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
  absl::Status Split(KernelId<SortArgs> kernel, int64_t tiles, bool radix = false) {
    if (kernels_.shape.stable() || radix) {
      args_.stamp = args_.stamp % kernels::SortTables::kMaxStamp + 1;
      if (args_.stamp == 1) {
        RETURN_IF_ERROR(
            launcher_.Zero(args_.tables.statuses, layout_.status_words * sizeof(uint64_t)));
        args_.earlier_tiles = 0;
      }
    }
    args_.to = next_;
    RETURN_IF_ERROR(launcher_.Launch(kernel, {tiles}, args_));
    args_.earlier_tiles += tiles;
    TurnSides();
    return absl::OkStatus();
  }

  void TurnSides() {
    args_.from = next_;
    std::swap(next_, after_next_);
  }

  absl::Status Settle() { return Output(kernels_.settle, int64_t{kernels_.multiprocessors} * 8); }

  absl::Status Output(KernelId<SortArgs> kernel, int64_t blocks) {
    args_.to = output_;
    return launcher_.Launch(kernel, {blocks}, args_);
  }

  const SortKernels& kernels_;
  Launcher& launcher_;
  Mail& mail_;
  const SortLayout layout_;
  const SortSide output_;
  SortSide next_;
  SortSide after_next_;
  SortArgs args_;  // Its `from` is where the unsorted keys are.
};

}  // namespace

absl::Status DriveSort(const SortKernels& kernels, const SortArgs& args,
                       std::span<std::byte> scratch, Launcher& launcher) {
  if (kernels.Merges(args.length)) return SortByMerging(kernels, args, scratch, launcher);
  return Splitting(kernels, args, scratch, launcher).Run();
}

}  // namespace warpmill::backend::cuda
