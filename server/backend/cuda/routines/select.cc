// Drives the kernels of kernels/device/select.cuh and runs.cuh.

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"
#include "server/backend/cuda/routines/tiling.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::TilePolicy;
using Mode = plan::Select::Mode;

// A kernels::PackingPass.
class PackingRoutine : public Routine {
 public:
  explicit PackingRoutine(bool fills_slab = false) : fills_slab_(fills_slab) {}

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const final {
    return tiling_.ScratchBytes(length);
  }

 protected:
  void AddKernel(std::string_view name, const plan::Formula& formula, TilePolicy policy,
                 std::string_view arguments, int row_bytes, int state_bytes, const Target& target) {
    tiling_ = {policy, target.multiprocessors, state_bytes};
    const int slab = fills_slab_ ? policy.WarpSize() : policy.PackedSize();
    Add(kernel_, WriteFusedKernel(name, "SelectArgs", formula, policy, arguments,
                                  policy.threads / kernels::kWarpSize * slab * row_bytes));
  }

  absl::Status Launch(const kernels::OutputList& outputs, const plan::Operands& operands,
                      Launcher& launcher) const {
    ASSIGN_OR_RETURN(const kernels::Parts parts, tiling_.Cut(operands, launcher));
    // Blocks come and go, so that urgent kernels find room. With some to spare, the tiles run out
    // while all multiprocessors are still busy.
    constexpr int kTurns = 16;
    const int64_t tiles = parts.tree.tiles;
    const int64_t wave = int64_t{tiling_.multiprocessors} * tiling_.policy.blocks;
    const int turns = tiles > wave && !fills_slab_ ? kTurns : 1;
    return launcher.Launch(kernel_, {turns > 1 ? tiles / turns + wave : tiles},
                           FormulaArgsOf(operands), {parts, outputs, operands.count, turns});
  }

 private:
  Tiling tiling_;
  bool fills_slab_;
  KernelId<FormulaWords, kernels::SelectArgs> kernel_;
};

// A select with no folds but counts, which are the gaps between the indices that it keeps.
class SelectRoutine final : public PackingRoutine {
 public:
  SelectRoutine(const plan::Select& select, plan::Formula formula, const Target& target)
      : PackingRoutine(select.mode == Mode::kPartition) {
    using plan::Node;
    const bool partition = select.mode == Mode::kPartition;
    kernels::RowShape row = ShapeOfColumns(formula);
    unsigned indices = 0;
    unsigned gaps = 0;
    const std::vector<int> results = std::exchange(formula.results, {});
    for (size_t k = 0; k < select.folds.size(); ++k) {
      if (select.folds[k]) gaps |= 1U << k;
      else if (formula.nodes[results[k]].kind == Node::Kind::kIndex) indices |= 1U << k;
      else formula.results.push_back(results[k]);
    }
    if ((indices | gaps) != 0) {
      const auto index = static_cast<int>(formula.nodes.size());
      formula.nodes.push_back({.kind = Node::Kind::kIndex, .type = plan::Type::kInt64});
      formula.nodes.push_back({.kind = Node::Kind::kCast,
                               .type = plan::Type::kUint16,
                               .arguments = {index, Node::kNone, Node::kNone}});
      formula.results.push_back(index + 1);
    }
    for (const int part : formula.results) row.parked += plan::Width(formula.nodes[part].type);
    formula.results.push_back(results.back());
    AddKernel("Select", formula,
              target.Tune("select", SelectPolicy(target.architecture, row, partition)),
              absl::StrFormat("SelectShape{%v, %v, %d, %d}", partition, select.mode == Mode::kSpans,
                              indices, gaps),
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

std::unique_ptr<Routine> Make(const plan::Select& select, const plan::Formula& formula,
                              const Target& target) {
  const bool only_counts = std::ranges::all_of(select.folds, [](const auto& fold) {
    return !fold || fold->kind == plan::Fold::Kind::kCount;
  });
  if (only_counts) return std::make_unique<SelectRoutine>(select, formula, target);
  return std::make_unique<RunsRoutine>(select, formula, target);
}

}  // namespace warpmill::backend::cuda
