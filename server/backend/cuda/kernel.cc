#include "server/backend/cuda/kernel.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::backend::cuda {

Kernel::~Kernel() {
  if (module_ == nullptr) return;
  context_->cuModuleUnload(module_);
  --census_.loaded;
}

absl::StatusOr<bool> Kernel::Load() {
  const Lock lock(mutex_);
  if (loaded()) return false;
  bool compiled = false;
  if (module_ == nullptr) {
    ASSIGN_OR_RETURN(const Compiler::Binary binary, compiler_.Compile(spec_.source));
    compiled = !binary.from_cache;
    CUmodule module = nullptr;
    RETURN_IF_ERROR(context_.Check(context_->cuModuleLoadData(&module, binary.cubin.data()),
                                   "loading a kernel"));
    module_ = module;
    ++census_.loaded;
    ++(compiled ? census_.compiled : census_.read);
  }
  CUfunction function = nullptr;
  RETURN_IF_ERROR(context_.Check(
      context_->cuModuleGetFunction(&function, module_, spec_.name.c_str()), "finding a kernel"));
  RETURN_IF_ERROR(context_.Check(
      context_->cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   spec_.shared_bytes),
      absl::StrCat("giving ", spec_.name, " ", spec_.shared_bytes, " bytes of shared memory")));
  function_.store(function, std::memory_order_release);
  return compiled;
}

absl::Status Kernel::Launch(CUstream stream, Grid grid, const void** args) {
  if (grid.x == 0) return absl::OkStatus();
  if (grid.x > std::numeric_limits<int>::max()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the array is too long: ", spec_.name, " would need ", grid.x, " blocks"));
  }
  if (!loaded()) RETURN_IF_ERROR(Load().status());
  // See kernels::AwaitEarlierKernels().
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                          .value = {.programmaticStreamSerializationAllowed = 1}};
  const CUlaunchConfig config{
      .gridDimX = static_cast<unsigned>(grid.x),
      .gridDimY = static_cast<unsigned>(grid.y),
      .gridDimZ = 1,
      .blockDimX = static_cast<unsigned>(spec_.threads),
      .blockDimY = 1,
      .blockDimZ = 1,
      .sharedMemBytes = static_cast<unsigned>(grid.shared_bytes.value_or(spec_.shared_bytes)),
      .hStream = stream,
      .attrs = &early,
      .numAttrs = starts_early_ ? 1U : 0U};
  return context_.Check(
      context_->cuLaunchKernelEx(&config, function_, const_cast<void**>(args), nullptr),
      "launching a kernel");
}

}  // namespace warpmill::backend::cuda
