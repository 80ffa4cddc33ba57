// The CUDA driver, loaded at run time.
#pragma once

#include <cuda.h>

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::backend::cuda {

// clang-format off
#define WARPMILL_DRIVER_FUNCTIONS(X)                                                            \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount)      \
  X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxSetCurrent) \
  X(cuCtxGetStreamPriorityRange) X(cuStreamCreateWithPriority) X(cuStreamDestroy)               \
  X(cuStreamSynchronize) X(cuStreamQuery)                                                       \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute)            \
  X(cuLaunchKernelEx) X(cuMemcpyAsync) X(cuMemcpyPeerAsync) X(cuMemsetD8Async)                  \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost)                 \
  X(cuMemHostRegister) X(cuMemHostUnregister)                                                   \
  X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) X(cuMemRelease)                     \
  X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)
// clang-format on

struct Driver {
#define X(function) decltype(::function)* function;  // NOLINT(bugprone-macro-parentheses)
  WARPMILL_DRIVER_FUNCTIONS(X)                       // NOLINT(readability-identifier-naming)
#undef X

  // Loads and starts the driver, once. NOT_FOUND if the machine has no driver or no GPU.
  static absl::StatusOr<const Driver*> Get();

  // `doing` completes "CUDA failed while ...".
  absl::Status Check(CUresult result, std::string_view doing) const;
};

// A device's primary context, held for as long as this lives.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Create(int ordinal);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // The driver, with this context made current on the calling thread.
  const Driver* operator->() const {
    driver_.cuCtxSetCurrent(context_);
    return &driver_;
  }

  absl::Status Check(CUresult result, std::string_view doing) const {
    return result == CUDA_SUCCESS ? absl::OkStatus() : driver_.Check(result, doing);
  }

  CUcontext handle() const { return context_; }
  CUdevice device() const { return device_; }
  int Attribute(CUdevice_attribute attribute) const;

 private:
  Context(const Driver& driver, CUdevice device, CUcontext context)
      : driver_(driver), device_(device), context_(context) {}

  const Driver& driver_;
  CUdevice device_;
  CUcontext context_;
};

inline CUdeviceptr DevicePointer(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace warpmill::backend::cuda
