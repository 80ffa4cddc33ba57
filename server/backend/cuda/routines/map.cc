// Drives the kernel of kernels/device/map.cuh, for Map and Tell.

#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::TilePolicy;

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

}  // namespace

std::unique_ptr<Routine> Make(const plan::Map& /*map*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

std::unique_ptr<Routine> Make(const plan::Tell& /*tell*/, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<MapRoutine>(formula, target);
}

}  // namespace warpmill::backend::cuda
