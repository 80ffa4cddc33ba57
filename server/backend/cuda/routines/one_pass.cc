// The primitives that read their formula once: map, reduce, scan and select.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::FormulaArgs;
using kernels::TilePolicy;
using kernels::TileTree;

// No fold's state is larger, with any padding that a tuple adds to it.
constexpr int kMaxFoldBytes = sizeof(kernels::folds::Found<double>);

int64_t Tiles(TilePolicy policy, int64_t length) {
  return kernels::CeilDiv<int64_t>(length, policy.TileSize());
}

std::string SpellAll(const std::vector<plan::Fold>& folds) {
  return absl::StrJoin(folds, ", ", [](std::string* out, plan::Fold fold) { *out += Spell(fold); });
}

int StateBytes(plan::Fold fold) {
  return plan::VisitFold(fold, []<class Fold> { return int{sizeof(typename Fold::State)}; });
}

class MapRoutine final : public Routine {
 public:
  MapRoutine(const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("map", MapPolicy(target.architecture, ShapeOf(formula)))) {
    Add(kernel_, WriteFusedKernel("Map", "MapArgs", formula, policy_, ""));
  }

  size_t ScratchBytes(int64_t /*length*/, int64_t /*size*/) const override { return 0; }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    kernels::OutputList outputs = OutputsOf(operands);
    if (operands.count != nullptr) outputs.arrays[0] = operands.count;  // A Tell.
    return launcher.Launch(kernel_, {Tiles(policy_, operands.length)}, FormulaArgsOf(operands),
                           {operands.length, outputs});
  }

 private:
  TilePolicy policy_;
  KernelId<FormulaArgs, kernels::MapArgs> kernel_;
};

class ReduceRoutine final : public Routine {
 public:
  ReduceRoutine(const plan::Reduce& reduce, const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("reduce", ReducePolicy(target.architecture, ShapeOfColumns(formula)))),
        max_blocks_(int64_t{target.multiprocessors} * policy_.blocks),
        state_bytes_(kMaxFoldBytes * reduce.folds.size()) {
    Add(kernel_,
        WriteFusedKernel("Reduce", "ReduceArgs", formula, policy_, SpellAll(reduce.folds)));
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
  int64_t Blocks(int64_t length) const {
    return std::clamp<int64_t>(Tiles(policy_, length), 1, max_blocks_);
  }

  TilePolicy policy_;
  int64_t max_blocks_;
  size_t state_bytes_;  // An upper bound.
  KernelId<FormulaArgs, kernels::ReduceArgs> kernel_;
};

class SegmentsRoutine final : public Routine {
 public:
  SegmentsRoutine(const plan::Reduce& reduce, const plan::Formula& formula, const Target& target)
      : policy_(
            target.Tune("segments", SegmentsPolicy(target.architecture, ShapeOfColumns(formula)))),
        piece_bytes_(kMaxFoldBytes * (2 * reduce.folds.size() + 1)) {
    const std::string folds = SpellAll(reduce.folds);
    Add(fold_, WriteFusedKernel("Segments", "SegmentArgs", formula, policy_, folds));
    Add(join_, WriteKernel({"JoinSegments", "segments", policy_.threads, 1,
                            "const __grid_constant__ SegmentArgs args",
                            absl::StrFormat("  DeviceJoinSegments<%s, %s>(args);\n",
                                            Spell("TilePolicy", policy_), folds)}));
  }

  size_t ScratchBytes(int64_t length, int64_t size) const override {
    return kernels::SegmentArgs{.length = length, .segments = size}.Chunks() * piece_bytes_;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    const kernels::SegmentArgs args{operands.length, static_cast<const int64_t*>(operands.aside),
                                    operands.size, OutputsOf(operands), operands.scratch.data()};
    const Grid grid{kernels::CeilDiv<int64_t>(args.Chunks(), policy_.threads / kernels::kWarpSize)};
    RETURN_IF_ERROR(launcher.Launch(fold_, grid, FormulaArgsOf(operands), args));
    return args.Chunks() > 1 ? launcher.Launch(join_, grid, args) : absl::OkStatus();
  }

 private:
  TilePolicy policy_;
  size_t piece_bytes_;
  KernelId<FormulaArgs, kernels::SegmentArgs> fold_;
  KernelId<kernels::SegmentArgs> join_;
};

// A kernel with a block for each tile, and a tile prefix.
class PrefixRoutine : public Routine {
 public:
  size_t ScratchBytes(int64_t length, int64_t /*size*/) const final {
    const int64_t tiles = Tiles(policy_, length);
    return tiles <= 1 ? 0 : TileTree::Bytes(tiles, state_bytes_);
  }

 protected:
  void Configure(TilePolicy policy, int state_bytes) {
    policy_ = policy;
    state_bytes_ = state_bytes;
  }

  TilePolicy policy() const { return policy_; }

  // Fills in the `tree` of `args`.
  template <class Args>
  absl::Status Launch(KernelId<FormulaArgs, Args> kernel, Args args, const plan::Operands& operands,
                      Launcher& launcher) const {
    const int64_t tiles = Tiles(policy_, operands.length);
    if (tiles > TileTree::kMaxTiles) {
      return absl::ResourceExhaustedError(absl::StrCat("this operation takes at most ",
                                                       TileTree::kMaxTiles * policy_.TileSize(),
                                                       " elements, but got ", operands.length));
    }
    RETURN_IF_ERROR(launcher.Zero(operands.scratch.data(), ScratchBytes(operands.length, 0)));
    args.tree = {reinterpret_cast<uint64_t*>(operands.scratch.data())};
    // One block runs even for no elements, to give their count.
    return launcher.Launch(kernel, {std::max<int64_t>(tiles, 1)}, FormulaArgsOf(operands), args);
  }

 private:
  TilePolicy policy_{};
  int state_bytes_ = 0;
};

class ScanRoutine final : public PrefixRoutine {
 public:
  ScanRoutine(const plan::Scan& scan, const plan::Formula& formula, const Target& target) {
    const kernels::RowShape row = ShapeOf(formula, formula.results.size());
    Configure(target.Tune("scan", ScanPolicy(target.architecture, row)),
              formula.results.size() == 1 ? StateBytes(scan.fold) : kMaxFoldBytes);
    const std::string arguments =
        absl::StrFormat("%s, %v, %v", Spell(scan.fold), scan.exclusive, scan.reverse);
    Add(kernel_, WriteFusedKernel("Scan", "ScanArgs", formula, policy(), arguments,
                                  policy().TileSize() * row.parked));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Launch(kernel_, {operands.length, operands.outputs[0], operands.aside}, operands,
                  launcher);
  }

 private:
  KernelId<FormulaArgs, kernels::ScanArgs> kernel_;
};

class SelectRoutine final : public PrefixRoutine {
 public:
  SelectRoutine(const plan::Select& select, plan::Formula formula, const Target& target) {
    using plan::Node;
    kernels::RowShape row = ShapeOfColumns(formula);
    unsigned index_parts = 0;
    for (size_t k = 0; k < select.folds.size(); ++k) {
      if (formula.nodes[formula.results[k]].kind == Node::Kind::kIndex) {
        index_parts |= 1U << k;
        formula.nodes.push_back({.kind = Node::Kind::kCast,
                                 .type = plan::Type::kUint16,
                                 .arguments = {formula.results[k], Node::kNone, Node::kNone}});
        formula.results[k] = static_cast<int>(formula.nodes.size()) - 1;
      }
      row.parked += plan::Width(formula.result_type(k));
    }
    Configure(target.Tune("select", SelectPolicy(target.architecture, row)), sizeof(uint64_t));
    Add(kernel_, WriteFusedKernel("Select", "SelectArgs", formula, policy(),
                                  absl::StrFormat("%v, %d", select.partition, index_parts),
                                  policy().TileSize() * row.parked));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Launch(kernel_, {operands.length, OutputsOf(operands), operands.count}, operands,
                  launcher);
  }

 private:
  KernelId<FormulaArgs, kernels::SelectArgs> kernel_;
};

// A select with folds. Its kernel takes the folded results first.
class RunsRoutine final : public PrefixRoutine {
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
    Configure(target.Tune("runs", RunsPolicy(target.architecture, row)),
              kMaxFoldBytes * (folds.size() + 1));
    Add(kernel_, WriteFusedKernel("Runs", "SelectArgs", reordered, policy(), SpellAll(folds),
                                  policy().TileSize() * row.parked));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    kernels::OutputList outputs{};
    std::ranges::transform(output_order_, outputs.arrays,
                           [&](size_t i) { return operands.outputs[i]; });
    return Launch(kernel_, {operands.length, outputs, operands.count}, operands, launcher);
  }

 private:
  std::vector<size_t> output_order_;
  KernelId<FormulaArgs, kernels::SelectArgs> kernel_;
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
  if (select.has_folds()) return std::make_unique<RunsRoutine>(select, formula, target);
  return std::make_unique<SelectRoutine>(select, formula, target);
}

}  // namespace warpmill::backend::cuda
