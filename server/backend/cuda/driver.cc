#include "server/backend/cuda/driver.h"

#include "absl/base/no_destructor.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/backend/cuda/library.h"

namespace warpmill::backend::cuda {
namespace {

absl::Status NoGpu(std::string_view reason) {
  return absl::NotFoundError(
      absl::StrCat("found no GPU, because ", reason,
                   "; give the machine or the container one, or pass --devices=cpu"));
}

absl::StatusOr<Driver> Load() {
  const absl::StatusOr<Library> library = Library::Open("libcuda.so.1");
  if (!library.ok())
    return NoGpu(absl::StrCat("there is no NVIDIA driver (", library.status().message(), ")"));
  Driver driver{};
#define X(function) RETURN_IF_ERROR(library->Find(WARPMILL_SYMBOL(function), driver.function));
  WARPMILL_DRIVER_FUNCTIONS(X)
#undef X
  const CUresult started = driver.cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY) {
    return NoGpu("the NVIDIA driver sees none");
  }
  RETURN_IF_ERROR(driver.Check(started, "starting the driver"));
  return driver;
}

}  // namespace

absl::StatusOr<const Driver*> Driver::Get() {
  static const absl::NoDestructor<absl::StatusOr<Driver>> kDriver(Load());
  RETURN_IF_ERROR(kDriver->status());
  return &**kDriver;
}

absl::Status Driver::Check(CUresult result, std::string_view doing) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* reason = "unknown error";
  if (const char* known = nullptr; cuGetErrorString(result, &known) == CUDA_SUCCESS) reason = known;
  return {result == CUDA_ERROR_OUT_OF_MEMORY ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat("CUDA failed while ", doing, ": ", reason, " (", result, ")")};
}

absl::StatusOr<std::unique_ptr<Context>> Context::Create(int ordinal) {
  ASSIGN_OR_RETURN(const Driver* driver, Driver::Get());
  CUdevice device = 0;
  RETURN_IF_ERROR(
      driver->Check(driver->cuDeviceGet(&device, ordinal), absl::StrCat("finding GPU ", ordinal)));
  CUcontext context = nullptr;
  RETURN_IF_ERROR(
      driver->Check(driver->cuDevicePrimaryCtxRetain(&context, device), "creating a context"));
  return absl::WrapUnique(new Context(*driver, device, context));
}

Context::~Context() { driver_.cuDevicePrimaryCtxRelease(device_); }

int Context::Attribute(CUdevice_attribute attribute) const {
  int value = 0;
  driver_.cuDeviceGetAttribute(&value, attribute, device_);
  return value;
}

}  // namespace warpmill::backend::cuda
