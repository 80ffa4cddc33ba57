#include "server/backend/cuda/routines/routine.h"

#include <variant>

#include "absl/log/log.h"
#include "base/status.h"
#include "server/backend/cuda/routines/routines.h"

namespace warpmill::backend::cuda {

absl::StatusOr<std::byte*> Launcher::TakeZeros(size_t size, std::byte* scratch) {
  if (size <= kMaxZeros) return TakeZeros(size);
  RETURN_IF_ERROR(Zero(scratch, size));
  return scratch;
}

std::unique_ptr<Routine> MakeRoutine(const plan::Operation& operation, const Target& target) {
  return std::visit(
      [&]<class Primitive>(const Primitive& primitive) -> std::unique_ptr<Routine> {
        if constexpr (std::is_same_v<Primitive, plan::Copy>) LOG(FATAL) << "a copy has no kernels";
        else return Make(primitive, operation.formula, target);
      },
      operation.primitive);
}

}  // namespace warpmill::backend::cuda
