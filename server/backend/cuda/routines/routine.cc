#include "server/backend/cuda/routines/routine.h"

#include <variant>

#include "absl/log/log.h"
#include "server/backend/cuda/routines/routines.h"

namespace warpmill::backend::cuda {

std::unique_ptr<Routine> MakeRoutine(const plan::Operation& operation, const Target& target) {
  return std::visit(
      [&]<class Primitive>(const Primitive& primitive) -> std::unique_ptr<Routine> {
        if constexpr (std::is_same_v<Primitive, plan::Copy>) LOG(FATAL) << "a copy has no kernels";
        else return Make(primitive, operation.formula, target);
      },
      operation.primitive);
}

}  // namespace warpmill::backend::cuda
