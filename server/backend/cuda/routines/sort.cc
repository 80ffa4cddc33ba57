// Which kernels a sort needs.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/sort_driver.h"
#include "server/backend/cuda/routines/sort_layout.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::SortArgs;
using kernels::SortPolicy;
using kernels::SortShape;
using Payload = plan::Sort::Payload;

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
        sort_(sort) {
    const bool segmented = sort.cuts != plan::Cuts::kNone;
    SortShape shape{.key_bytes = plan::Width(sort.key),
                    .payload_bytes = sort.payload == Payload::kValues ? plan::Width(sort.value) : 0,
                    .float_keys = plan::IsFloat(sort.key),
                    .indices = sort.payload == Payload::kIndices};
    if (shape.indices) {
      shape.payload_bytes = sizeof(uint64_t);
      past_32_bits_ = AddKernels(shape, segmented, target, kPast32Bits);
      shape.payload_bytes = sizeof(uint32_t);
    }
    kernels_ = AddKernels(shape, segmented, target, /*shortest=*/0);
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    const SortKernels& kernels = KernelsFor(length);
    if (kernels.Merges(length)) {
      return MergeLayout(kernels.shape, kernels.policy, length).scratch_bytes;
    }
    return SortLayout(kernels.shape, kernels.policy, length, kernels.segmented).scratch_bytes;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    const auto side = [](auto arrays) {
      return kernels::SortSide{const_cast<void*>(arrays[0]),
                               arrays.size() > 1 ? const_cast<void*>(arrays[1]) : nullptr};
    };
    const SortArgs args{.order = order_,
                        .length = operands.length,
                        .from = side(operands.arrays),
                        .to = side(operands.outputs),
                        .wants_keys = sort_.wants_keys,
                        .offsets = operands.OffsetsFor(sort_.cuts)};
    RETURN_IF_ERROR(DriveSort(KernelsFor(args.length), args, operands.scratch, launcher));
    if (!args.offsets.IsReported()) return absl::OkStatus();
    for (size_t k = 0; k < operands.outputs.size(); ++k) {
      RETURN_IF_ERROR(launcher.Zero(operands.outputs[k], operands.length * sort_.OutputWidth(k)));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kPast32Bits = (int64_t{1} << 32) + 1;

  const SortKernels& KernelsFor(int64_t length) const {
    return past_32_bits_ && length >= kPast32Bits ? *past_32_bits_ : kernels_;
  }

  SortKernels AddKernels(SortShape shape, bool segmented, const Target& target, int64_t shortest) {
    SortPolicy policy = target.Tune("sort", SortPolicyFor(target.architecture, shape));
    // Whatever an override says, a sample needs some keys to draw from.
    policy.longest_merged = std::max(policy.longest_merged, kernels::kWarpSize);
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
      const int counting_threads = kernels::CountPolicy({shape.key_bytes, shape.key_bytes}).threads;
      if (!shape.narrow()) {
        add(k.fit_curve, "sample", "SortFitCurve", keys, kernels::SortCurve::kThreads);
      }
      if (!shape.narrow() || shape.stable()) {
        add(k.count_buckets, "buckets", "SortCountBuckets", keys, counting_threads, 1, 4 * window);
        add(k.place_buckets, "buckets", "SortPlaceBuckets", keys, kernels::kSortPlaceThreads);
        add_split(k.split_buckets, "buckets", "SortSplitBuckets");
      }
      if (shape.has_counting()) {
        add(k.count_codes, "codes", "SortCountCodes", keys, counting_threads, 1, 4 * window);
        add(k.place_codes, "codes", "SortPlaceCodes", keys, kernels::SortCodes::kThreads);
      }
      if (shape.has_radix()) {
        add(k.count_bytes, "radix", "SortCountBytes", keys, counting_threads, 1,
            4 * shape.key_bytes * kernels::kDigits);
        add(k.split_bytes, "radix", "SortSplitBytes", Spell(shape, policy), policy.threads,
            std::min(policy.split_blocks, 2), policy.SplitBytes(shape, /*radix=*/true));
      }
    }
    add(k.settle, "finish", "SortSettle", Spell(shape), kernels::kSortSettleThreads);
    if (shape.narrow()) return k;
    add_split(k.split_segments, "splitters", "SortSplitSegments");
    add(k.choose_splitters, "splitters", "SortChooseSplitters", keys, kernels::kSortSampleThreads);
    add(k.count_digits, "splitters", "SortCountDigits", keys, kThreads);
    add(k.place_digits, "splitters", "SortPlaceDigits", keys, kThreads);
    from_length(k.Crowded());
    if (!segmented) add_finish(k.finish_large, "SortFinish", policy.Large());
    return k;
  }

  kernels::OrderSpec order_;
  plan::Sort sort_;
  SortKernels kernels_{};
  std::optional<SortKernels> past_32_bits_;  // Indices travel in 32 bits while they fit.
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Sort& sort, const plan::Formula& /*formula*/,
                              const Target& target) {
  return std::make_unique<SortRoutine>(sort, target);
}

}  // namespace warpmill::backend::cuda
