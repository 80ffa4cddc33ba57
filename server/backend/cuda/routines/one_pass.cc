// The primitives that read their formula once: map, reduce, scan and select.

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::TilePolicy;
using kernels::TileTree;

// No fold's state is larger, with any padding that a tuple adds to it.
constexpr int kMaxFoldBytes = sizeof(kernels::folds::Found<double>);

class MapRoutine final : public Routine {
 public:
  MapRoutine(const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("map", MapPolicy(ShapeOf(formula)))) {
    Add(kernel_, WriteFusedKernel("Map", "MapArgs", formula, policy_, ""));
  }

  size_t ScratchBytes(int64_t /*length*/, int64_t /*size*/) const override { return 0; }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    kernels::OutputList outputs = OutputsOf(operands);
    if (operands.count != nullptr) outputs.arrays[0] = operands.count;  // A Tell.
    return launcher.Launch(kernel_, {policy_.Tiles(operands.length)}, FormulaArgsOf(operands),
                           {operands.length, outputs});
  }

 private:
  TilePolicy policy_;
  KernelId<FormulaWords, kernels::MapArgs> kernel_;
};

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

// The scratch for a tree that does not fit the launcher's board.
size_t TreeScratchBytes(int64_t tiles, int state_bytes) {
  const size_t bytes = TileTree::For(std::min(tiles, TileTree::kMaxTiles)).Bytes(state_bytes);
  return bytes > Launcher::kBoardBytes ? bytes : 0;
}

absl::StatusOr<TileTree> PlantTree(int64_t tiles, const plan::Operands& operands,
                                   Launcher& launcher) {
  if (tiles > TileTree::kMaxTiles) {
    return absl::ResourceExhaustedError(
        absl::StrCat(operands.length, " elements are more than this operation takes at once"));
  }
  ASSIGN_OR_RETURN(const Launcher::Board board, launcher.NextBoard());
  RETURN_IF_ERROR(launcher.Zero(operands.scratch.data(), operands.scratch.size()));
  TileTree tree = TileTree::For(tiles);
  tree.words =
      operands.scratch.empty() ? board.words : reinterpret_cast<uint64_t*>(operands.scratch.data());
  tree.stamp = board.stamp;
  return tree;
}

class ScanRoutine final : public Routine {
 public:
  ScanRoutine(const plan::Scan& scan, const plan::Formula& formula, const Target& target)
      : state_bytes_(formula.results.size() == 1 ? StateBytes({&scan.fold, 1}) : kMaxFoldBytes) {
    const kernels::RowShape row = ShapeOf(formula, formula.results.size());
    policy_ = target.Tune("scan", ScanPolicy(target.architecture, row));
    const std::string arguments =
        absl::StrFormat("%s, %v, %v", Spell(scan.fold), scan.exclusive, scan.reverse);
    Add(kernel_, WriteFusedKernel("Scan", "ScanArgs", formula, policy_, arguments,
                                  policy_.TileSize() * row.parked));
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    return TreeScratchBytes(policy_.Tiles(length), state_bytes_);
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    ASSIGN_OR_RETURN(const TileTree tree,
                     PlantTree(policy_.Tiles(operands.length), operands, launcher));
    return launcher.Launch(kernel_, {tree.tiles}, FormulaArgsOf(operands),
                           {operands.length, operands.outputs[0], operands.aside, tree});
  }

 private:
  TilePolicy policy_{};
  int state_bytes_;
  KernelId<FormulaWords, kernels::ScanArgs> kernel_;
};

// A kernels::PackingPass.
class PackingRoutine : public Routine {
 public:
  explicit PackingRoutine(bool fills_slab = false) : fills_slab_(fills_slab) {}

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const final {
    return TreeScratchBytes(TilesFor(length), state_bytes_);
  }

 protected:
  void AddKernel(std::string_view name, const plan::Formula& formula, TilePolicy policy,
                 std::string_view arguments, int row_bytes, int state_bytes, const Target& target) {
    policy_ = policy;
    state_bytes_ = state_bytes;
    wave_ = int64_t{target.multiprocessors} * policy.blocks;
    Add(kernel_,
        WriteFusedKernel(
            name, "SelectArgs", formula, policy, arguments,
            warps() * (fills_slab_ ? policy.WarpSize() : policy.PackedSize()) * row_bytes));
  }

  absl::Status Launch(const kernels::OutputList& outputs, const plan::Operands& operands,
                      Launcher& launcher) const {
    ASSIGN_OR_RETURN(const TileTree tree, PlantTree(TilesFor(operands.length), operands, launcher));
    // Blocks come and go, so that urgent kernels find room. With some to spare, the tiles run out
    // while all multiprocessors are still busy.
    constexpr int kTurns = 16;
    const int turns = tree.tiles > wave_ && !fills_slab_ ? kTurns : 1;
    return launcher.Launch(
        kernel_, {turns > 1 ? tree.tiles / turns + wave_ : tree.tiles}, FormulaArgsOf(operands),
        {operands.length, outputs, operands.count, PartFor(operands.length), turns, tree});
  }

 private:
  int warps() const { return policy_.threads / kernels::kWarpSize; }

  // A short array is spread over more blocks.
  int PartFor(int64_t length) const {
    const int64_t batch = policy_.WarpSize() / policy_.lines * policy_.batch;
    return static_cast<int>(std::min<int64_t>(
        kernels::RoundUp(length / (wave_ * warps()) + 1, batch), policy_.WarpSize()));
  }
  // One runs even for no elements, to give their count.
  int64_t TilesFor(int64_t length) const {
    return std::max<int64_t>(kernels::CeilDiv<int64_t>(length, warps() * PartFor(length)), 1);
  }

  TilePolicy policy_{};
  int state_bytes_ = 0;
  bool fills_slab_;
  int64_t wave_ = 0;  // The blocks that are resident at once.
  KernelId<FormulaWords, kernels::SelectArgs> kernel_;
};

// A select with no folds but counts, which are the gaps between the indices that it keeps.
class SelectRoutine final : public PackingRoutine {
 public:
  SelectRoutine(const plan::Select& select, plan::Formula formula, const Target& target)
      : PackingRoutine(select.partition) {
    using plan::Node;
    kernels::RowShape row = ShapeOfColumns(formula);
    unsigned indices = 0;
    unsigned gaps = 0;
    for (size_t k = 0; k < select.folds.size(); ++k) {
      if (select.folds[k] || formula.nodes[formula.results[k]].kind == Node::Kind::kIndex) {
        (select.folds[k] ? gaps : indices) |= 1U << k;
        const auto index = static_cast<int>(formula.nodes.size());
        formula.nodes.push_back({.kind = Node::Kind::kIndex, .type = plan::Type::kInt64});
        formula.nodes.push_back({.kind = Node::Kind::kCast,
                                 .type = plan::Type::kUint16,
                                 .arguments = {index, Node::kNone, Node::kNone}});
        formula.results[k] = index + 1;
      }
      row.parked += plan::Width(formula.result_type(k));
    }
    AddKernel("Select", formula,
              target.Tune("select", SelectPolicy(target.architecture, row, select.partition)),
              absl::StrFormat("SelectShape{%v, %d, %d}", select.partition, indices, gaps),
              row.parked, gaps != 0 ? 16 : 8, target);
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Launch(OutputsOf(operands), operands, launcher);
  }
};

// A select with other folds. Its kernel takes the folded results first.
class RunsRoutine final : public PackingRoutine {
 public:
  RunsRoutine(const plan::Select& select, const plan::Formula& formula, const Target& target) {
    plan::Formula reordered{formula.nodes};
    kernels::RowShape row = ShapeOfColumns(formula);
    std::vector<plan::Fold> folds;
    for (const bool folded : {true, false}) {
      for (size_t k = 0, output = 0; k < select.folds.size(); ++k) {
        const std::optional<plan::Fold> fold = select.folds[k];
        const size_t end = output + (fold && fold->finds() ? 2 : 1);
        if (fold.has_value() == folded) {
          reordered.results.push_back(formula.results[k]);
          for (size_t i = output; i < end; ++i) output_order_.push_back(i);
          row.parked += !fold           ? plan::Width(formula.result_type(k))
                        : fold->finds() ? kMaxFoldBytes
                                        : plan::Width(fold->type);
          if (fold) folds.push_back(*fold);
        }
        output = end;
      }
    }
    reordered.results.push_back(formula.results.back());
    // Each row is folded twice, and a line's scan takes as much code as several rows do.
    row.nodes += 12 * static_cast<int>(folds.size());
    AddKernel("Runs", reordered, target.Tune("runs", RunsPolicy(target.architecture, row)),
              Spell(folds), row.parked, kernels::RoundUp(StateBytes(folds), 8) + 8, target);
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    kernels::OutputList outputs{};
    std::ranges::transform(output_order_, outputs.arrays,
                           [&](size_t i) { return operands.outputs[i]; });
    return Launch(outputs, operands, launcher);
  }

 private:
  std::vector<size_t> output_order_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Map& /*map*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

std::unique_ptr<Routine> Make(const plan::Reduce& reduce, const plan::Formula& formula,
                              const Target& target) {
  if (reduce.segmented) return std::make_unique<SegmentsRoutine>(reduce, formula, target);
  return std::make_unique<ReduceRoutine>(reduce, formula, target);
}

std::unique_ptr<Routine> Make(const plan::Scan& scan, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ScanRoutine>(scan, formula, target);
}

std::unique_ptr<Routine> Make(const plan::Tell& /*tell*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

std::unique_ptr<Routine> Make(const plan::Select& select, const plan::Formula& formula,
                              const Target& target) {
  const bool only_counts = std::ranges::all_of(select.folds, [](const auto& fold) {
    return !fold || fold->kind == plan::Fold::Kind::kCount;
  });
  if (only_counts) return std::make_unique<SelectRoutine>(select, formula, target);
  return std::make_unique<RunsRoutine>(select, formula, target);
}

}  // namespace warpmill::backend::cuda
