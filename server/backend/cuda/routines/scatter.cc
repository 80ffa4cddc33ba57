#include "base/status.h"
#include "server/backend/cuda/routines/count_grid.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using Mode = plan::Scatter::Mode;

class ScatterRoutine final : public Routine {
 public:
  ScatterRoutine(Mode mode, const plan::Formula& formula, const Target& target)
      : mode_(mode),
        width_(plan::Width(mode == Mode::kStore ? formula.result_type(1) : plan::Type::kInt64)),
        max_window_(CountedAtOnce(target.architecture)),
        multiprocessors_(target.multiprocessors) {
    const kernels::RowShape row = ShapeOfColumns(formula);
    policy_ = MapPolicy(row);
    const char* update = mode == Mode::kCount    ? "updates::Count"
                         : mode == Mode::kLatest ? "updates::Latest"
                                                 : "updates::Store";
    Add(scatter_, WriteFusedKernel("Scatter", "ScatterArgs", formula, policy_, update));
    if (mode != Mode::kCount) return;
    Add(count_,
        WriteFusedKernel("Count", "ScatterArgs", formula, CountPolicy(row), "", 4 * max_window_));
  }

  size_t ScratchBytes(int64_t /*length*/, int64_t /*size*/) const override { return 0; }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    RETURN_IF_ERROR(launcher.Zero(operands.outputs[0], operands.size * width_));
    kernels::ScatterArgs args{operands.length, operands.outputs[0], operands.size};
    if (mode_ == Mode::kCount && args.size > 0 &&
        args.size <= int64_t{CountGrid::kMaxWindows} * max_window_) {
      const CountGrid counting(args.length, args.size, max_window_, multiprocessors_);
      args.window = counting.window;
      return launcher.Launch(count_, counting.grid, FormulaArgsOf(operands), args);
    }
    return launcher.Launch(scatter_, {policy_.Tiles(args.length)}, FormulaArgsOf(operands), args);
  }

 private:
  Mode mode_;
  int width_;
  int max_window_;
  int multiprocessors_;
  kernels::TilePolicy policy_{};
  KernelId<FormulaWords, kernels::ScatterArgs> scatter_, count_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Scatter& scatter, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<ScatterRoutine>(scatter.mode, formula, target);
}

}  // namespace warpmill::backend::cuda
