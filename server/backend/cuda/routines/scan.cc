// Drives the kernel of kernels/device/scan.cuh.

#include <string>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"
#include "server/backend/cuda/routines/tile_tree.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::TilePolicy;
using kernels::TileTree;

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

}  // namespace

std::unique_ptr<Routine> Make(const plan::Scan& scan, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ScanRoutine>(scan, formula, target);
}

}  // namespace warpmill::backend::cuda
