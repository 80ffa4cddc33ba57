// Drives the kernels of kernels/device/reduce.cuh and segments.cuh.

#include <algorithm>
#include <bit>
#include <string>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::TilePolicy;

class ReduceRoutine final : public Routine {
 public:
  ReduceRoutine(const plan::Reduce& reduce, const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("reduce", ReducePolicy(ShapeOfColumns(formula)))),
        wave_(int64_t{target.multiprocessors} * policy_.blocks),
        state_bytes_(kernels::RoundUp(StateBytes(reduce.folds), 4)) {
    Add(kernel_, WriteFusedKernel("Reduce", "ReduceArgs", formula, policy_, Spell(reduce.folds)));
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    return Blocks(length) == 1 ? 0 : Blocks(length) * state_bytes_;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return launcher.Launch(
        kernel_, {Blocks(operands.length)}, FormulaArgsOf(operands),
        {operands.length, OutputsOf(operands), operands.scratch.data(), launcher.ticket()});
  }

 private:
  // In whole waves, each short enough for urgent kernels to find room between them.
  int64_t Blocks(int64_t length) const {
    constexpr int64_t kMaxTurns = 128;
    const int64_t tiles = policy_.Tiles(length);
    return tiles <= wave_ ? std::max<int64_t>(tiles, 1)
                          : kernels::CeilDiv(tiles, wave_ * kMaxTurns) * wave_;
  }

  TilePolicy policy_;
  int64_t wave_;  // The blocks that are resident at once.
  size_t state_bytes_;
  KernelId<FormulaWords, kernels::ReduceArgs> kernel_;
};

class SegmentsRoutine final : public Routine {
 public:
  SegmentsRoutine(const plan::Reduce& reduce, const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("segments", SegmentsPolicy(ShapeOfColumns(formula)))),
        wave_(int64_t{target.multiprocessors} * policy_.blocks * policy_.threads /
              kernels::kWarpSize),
        piece_bytes_(kMaxFoldBytes * (2 * reduce.folds.size() + 1)) {
    const std::string folds = Spell(reduce.folds);
    Add(fold_, WriteFusedKernel("Segments", "SegmentArgs", formula, policy_, folds));
    Add(join_, WriteKernel({"JoinSegments", "segments", policy_.threads, 1,
                            "const __grid_constant__ SegmentArgs args",
                            absl::StrFormat("  DeviceJoinSegments<%s, %s>(args);\n",
                                            Spell("TilePolicy", policy_), folds)}));
  }

  size_t ScratchBytes(int64_t length, int64_t size) const override {
    return kernels::SegmentArgs{
               .length = length, .chunk = ChunkFor(length + size), .segments = size}
               .Chunks() *
           piece_bytes_;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    const kernels::SegmentArgs args{operands.length,
                                    ChunkFor(operands.length + operands.size),
                                    static_cast<const int64_t*>(operands.aside),
                                    operands.size,
                                    OutputsOf(operands),
                                    operands.scratch.data()};
    const Grid grid{kernels::CeilDiv<int64_t>(args.Chunks(), policy_.threads / kernels::kWarpSize)};
    RETURN_IF_ERROR(launcher.Launch(fold_, grid, FormulaArgsOf(operands), args));
    return args.Chunks() > 1 ? launcher.Launch(join_, grid, args) : absl::OkStatus();
  }

 private:
  // Little work is spread over more warps.
  int ChunkFor(int64_t work) const {
    constexpr int64_t kShortest = 256;
    return static_cast<int>(std::clamp<int64_t>(std::bit_ceil<uint64_t>(work / wave_), kShortest,
                                                kernels::SegmentArgs::kLongestChunk));
  }

  TilePolicy policy_;
  int64_t wave_;  // The warps that are resident at once.
  size_t piece_bytes_;
  KernelId<FormulaWords, kernels::SegmentArgs> fold_;
  KernelId<kernels::SegmentArgs> join_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Reduce& reduce, const plan::Formula& formula,
                              const Target& target) {
  if (reduce.segmented) return std::make_unique<SegmentsRoutine>(reduce, formula, target);
  return std::make_unique<ReduceRoutine>(reduce, formula, target);
}

}  // namespace warpmill::backend::cuda
