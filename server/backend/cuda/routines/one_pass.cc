// The primitives that read their formula once: map, reduce, scan and select.

#include <algorithm>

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

int StateBytes(plan::Fold fold) {
  return plan::VisitFold(fold, []<class Fold> { return int{sizeof(typename Fold::State)}; });
}

class MapRoutine final : public Routine {
 public:
  MapRoutine(const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("map", MapPolicy(target.architecture, ShapeOf(formula)))) {
    Add(kernel_, WriteFusedKernel("Map", "MapArgs", formula, policy_, ""));
  }

  size_t ScratchBytes(int64_t /*length*/) const override { return 0; }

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
        state_bytes_(kMaxFoldBytes * (reduce.folds.size() + 1)) {
    const std::string folds = absl::StrJoin(
        reduce.folds, ", ", [](std::string* out, plan::Fold fold) { *out += Spell(fold); });
    Add(kernel_, WriteFusedKernel("Reduce", "ReduceArgs", formula, policy_, folds));
  }

  size_t ScratchBytes(int64_t length) const override {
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
  size_t state_bytes_;  // An upper bound, with room for the end of the tuple.
  KernelId<FormulaArgs, kernels::ReduceArgs> kernel_;
};

// A kernel with a block for each tile, and a tile prefix.
class PrefixRoutine : public Routine {
 public:
  size_t ScratchBytes(int64_t length) const final {
    const int64_t tiles = Tiles(policy_, length);
    return tiles <= 1 ? 0 : TileTree::Bytes(tiles, state_bytes_);
  }

 protected:
  PrefixRoutine(TilePolicy policy, int state_bytes) : policy_(policy), state_bytes_(state_bytes) {}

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
    RETURN_IF_ERROR(launcher.Zero(operands.scratch.data(), ScratchBytes(operands.length)));
    args.tree = {reinterpret_cast<uint64_t*>(operands.scratch.data())};
    // One block runs even for no elements, to give their count.
    return launcher.Launch(kernel, {std::max<int64_t>(tiles, 1)}, FormulaArgsOf(operands), args);
  }

 private:
  TilePolicy policy_;
  int state_bytes_;
};

class ScanRoutine final : public PrefixRoutine {
 public:
  ScanRoutine(const plan::Scan& scan, const plan::Formula& formula, kernels::RowShape row,
              const Target& target)
      : PrefixRoutine(target.Tune("scan", ScanPolicy(target.architecture, row)),
                      formula.results.size() == 1 ? StateBytes(scan.fold) : kMaxFoldBytes) {
    const std::string arguments =
        absl::StrFormat("%s, %v, %v", Spell(scan.fold), scan.exclusive, scan.reverse);
    Add(kernel_, WriteFusedKernel("Scan", "ScanArgs", formula, policy(), arguments,
                                  policy().TileSize() * row.parked));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Launch(kernel_, {operands.length, operands.outputs[0], operands.initial}, operands,
                  launcher);
  }

 private:
  KernelId<FormulaArgs, kernels::ScanArgs> kernel_;
};

class SelectRoutine final : public PrefixRoutine {
 public:
  SelectRoutine(std::string_view name, std::string_view arguments, const plan::Formula& formula,
                TilePolicy policy, int parked_bytes, int state_bytes)
      : PrefixRoutine(policy, state_bytes) {
    Add(kernel_, WriteFusedKernel(name, "SelectArgs", formula, policy, arguments,
                                  policy.TileSize() * parked_bytes));
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    return Launch(kernel_, {operands.length, OutputsOf(operands), operands.count}, operands,
                  launcher);
  }

 private:
  KernelId<FormulaArgs, kernels::SelectArgs> kernel_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Map& /*map*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

std::unique_ptr<Routine> Make(const plan::Reduce& reduce, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ReduceRoutine>(reduce, formula, target);
}

std::unique_ptr<Routine> Make(const plan::Scan& scan, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ScanRoutine>(scan, formula, ShapeOf(formula, formula.results.size()),
                                       target);
}

std::unique_ptr<Routine> Make(const plan::Tell& /*tell*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

std::unique_ptr<Routine> Make(const plan::Select& select, const plan::Formula& formula,
                              const Target& target) {
  if (!select.has_folds()) {
    const kernels::RowShape row = ShapeOf(formula, select.folds.size());
    return std::make_unique<SelectRoutine>(
        "Select", select.partition ? "true" : "false", formula,
        target.Tune("select", SelectPolicy(target.architecture, row)), row.parked,
        sizeof(uint64_t));
  }
  const kernels::RowShape row = ShapeOf(formula, formula.results.size());
  const std::string folds = absl::StrJoin(
      select.folds, ", ",
      [](std::string* out, const auto& fold) { *out += fold ? Spell(*fold) : "folds::None"; });
  return std::make_unique<SelectRoutine>("Runs", folds, formula,
                                         target.Tune("runs", RunsPolicy(target.architecture, row)),
                                         row.parked, kMaxFoldBytes * (select.folds.size() + 1));
}

}  // namespace warpmill::backend::cuda
