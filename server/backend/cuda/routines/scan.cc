// Drives the kernel of kernels/device/scan.cuh.

#include <string>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"
#include "server/backend/cuda/routines/tiling.h"

namespace warpmill::backend::cuda {
namespace {

class ScanRoutine final : public Routine {
 public:
  ScanRoutine(const plan::Scan& scan, const plan::Formula& formula, const Target& target) {
    const kernels::RowShape row = ShapeOf(formula, formula.results.size());
    const kernels::TilePolicy policy = target.Tune("scan", ScanPolicy(target.architecture, row));
    tiling_ = {
        .policy = policy,
        .multiprocessors = target.multiprocessors,
        .state_bytes = formula.results.size() == 1 ? StateBytes({&scan.fold, 1}) : kMaxFoldBytes,
        .odd_unit = kernels::kWarpSize * 16 / row.widest_parked};
    const std::string arguments =
        absl::StrFormat("%s, %v, %v", Spell(scan.fold), scan.exclusive, scan.reverse);
    Add(kernel_, WriteFusedKernel("Scan", "ScanArgs", formula, policy, arguments,
                                  policy.TileSize() * row.parked));
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    return tiling_.ScratchBytes(length);
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    if (operands.length == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const kernels::Parts parts, tiling_.Cut(operands, launcher));
    return launcher.Launch(kernel_, {parts.tree.tiles}, FormulaArgsOf(operands),
                           {parts, operands.outputs[0], operands.aside});
  }

 private:
  Tiling tiling_;
  KernelId<FormulaWords, kernels::ScanArgs> kernel_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Scan& scan, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ScanRoutine>(scan, formula, target);
}

}  // namespace warpmill::backend::cuda
