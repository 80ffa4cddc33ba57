// The CUDA runtime, with statuses and owners. The backend uses the same primary context, so the
// runtime can reach its memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::bench {

inline absl::Status FromCuda(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or the next launch would report it again.
  return absl::InternalError(absl::StrCat("CUDA: ", cudaGetErrorString(error)));
}

using Memory = std::shared_ptr<void>;

inline absl::StatusOr<Memory> AllocateDevice(size_t size) {
  void* memory = nullptr;
  RETURN_IF_ERROR(FromCuda(cudaMalloc(&memory, size)));
  return Memory(memory, cudaFree);
}

inline absl::StatusOr<Memory> AllocatePinned(size_t size) {
  void* memory = nullptr;
  RETURN_IF_ERROR(FromCuda(cudaMallocHost(&memory, size)));
  return Memory(memory, cudaFreeHost);
}

// These two work on the default stream, between memory of any kind.
inline absl::Status StartCopy(void* to, const void* from, size_t size) {
  return FromCuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault));
}
inline absl::Status Wait() { return FromCuda(cudaStreamSynchronize(nullptr)); }

inline absl::Status Copy(void* to, const void* from, size_t size) {
  RETURN_IF_ERROR(StartCopy(to, from, size));
  return Wait();
}

}  // namespace warpmill::bench
