// Drives the kernels of kernels/device/reduce.cuh and segments.cuh.

#include <algorithm>
#include <bit>

#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::CeilDiv;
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
    return tiles <= wave_ ? std::max<int64_t>(tiles, 1) : CeilDiv(tiles, wave_ * kMaxTurns) * wave_;
  }

  TilePolicy policy_;
  int64_t wave_;  // The blocks that are resident at once.
  size_t state_bytes_;
  KernelId<FormulaWords, kernels::ReduceArgs> kernel_;
};

class SegmentsRoutine final : public Routine {
 public:
  SegmentsRoutine(const plan::Reduce& reduce, const plan::Formula& formula, const Target& target)
      : cuts_(reduce.cuts),
        policy_(target.Tune("segments", SegmentsPolicy(ShapeOfColumns(formula)))),
        wave_(int64_t{target.multiprocessors} * policy_.blocks * warps()),
        piece_bytes_(2 * kernels::RoundUp(StateBytes(reduce.folds), 4)) {
    Add(kernel_,
        WriteFusedKernel("Segments", "SegmentArgs", formula, policy_, Spell(reduce.folds)));
  }

  size_t ScratchBytes(int64_t length, int64_t size) const override {
    const int64_t chunks = Chunked({.length = length, .size = size}).chunks;
    return chunks * piece_bytes_ + Launcher::ScratchForZeros(chunks * sizeof(uint32_t));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    kernels::SegmentArgs args = Chunked(operands);
    ASSIGN_OR_RETURN(std::byte* const zeros,
                     launcher.TakeZeros(args.chunks * sizeof(uint32_t),
                                        operands.scratch.data() + args.chunks * piece_bytes_));
    args.outputs = OutputsOf(operands);
    args.pieces = operands.scratch.data();
    args.arrivals = reinterpret_cast<uint32_t*>(zeros);
    return launcher.Launch(kernel_, {CeilDiv<int64_t>(args.chunks, warps())},
                           FormulaArgsOf(operands), args);
  }

 private:
  int warps() const { return policy_.threads / kernels::kWarpSize; }

  // Little work is spread over more warps. Even with none, a chunk checks the one offset.
  kernels::SegmentArgs Chunked(const plan::Operands& operands) const {
    const kernels::Offsets offsets = operands.OffsetsFor(cuts_);
    const int64_t work = std::max<int64_t>(offsets.length + offsets.segments, 1);
    // Long segments take even time, so a long chunk holds up no others, and spares joins.
    const int most_bits = offsets.length >= 1024 * offsets.segments ? 14 : 12;
    const int bits = std::clamp<int>(std::bit_width<uint64_t>(work / wave_), 7, most_bits);
    const auto chunks = CeilDiv(work, int64_t{1} << bits);
    return {.offsets = offsets,
            .chunk_bits = bits,
            .longest_uncut = std::clamp(1 << bits, 1024, 4096),
            .chunks = chunks,
            .checked_each = CeilDiv(offsets.segments + 1, chunks),
            .density = static_cast<double>(offsets.segments) / static_cast<double>(work)};
  }

  plan::Cuts cuts_;
  TilePolicy policy_;
  int64_t wave_;  // The warps that are resident at once.
  size_t piece_bytes_;
  KernelId<FormulaWords, kernels::SegmentArgs> kernel_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Reduce& reduce, const plan::Formula& formula,
                              const Target& target) {
  if (reduce.cuts != plan::Cuts::kNone)
    return std::make_unique<SegmentsRoutine>(reduce, formula, target);
  return std::make_unique<ReduceRoutine>(reduce, formula, target);
}

}  // namespace warpmill::backend::cuda
