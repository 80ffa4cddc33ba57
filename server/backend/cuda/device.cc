#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/backend/cuda/common_operations.h"
#include "server/backend/cuda/open.h"
#include "server/backend/cuda/pages.h"
#include "server/backend/cuda/queue.h"
#include "server/backend/cuda/routine_cache.h"

namespace warpmill::backend::cuda {
namespace {

class HostPin final : public Device::Pin {
 public:
  HostPin(const Context& context, void* address) : context_(context), address_(address) {}
  ~HostPin() override { context_->cuMemHostUnregister(address_); }

 private:
  const Context& context_;
  void* address_;
};

class CudaDevice final : public ContextDevice {
 public:
  CudaDevice(std::unique_ptr<Context> context, std::string name,
             std::unique_ptr<memory::Allocator> allocator, std::unique_ptr<RoutineCache> routines)
      : context_(std::move(context)),
        name_(std::move(name)),
        allocator_(std::move(allocator)),
        routines_(std::move(routines)) {}

  void StartWarmUp() {
    warm_up_ = std::jthread([this](const std::stop_token& stop) {
      const std::vector<plan::Operation> operations = CommonOperations();
      // Short arrays need few kernels, so they come first.
      for (const int64_t length : {1 << 16, 1 << 28}) {
        for (const plan::Operation& operation : operations) {
          if (stop.stop_requested()) return;
          const plan::Forecast one[] = {{&operation, length}};
          const absl::Status status = Prepare(one, [](auto compile) { return compile(); }).status();
          LOG_IF(WARNING, !status.ok()) << "Could not compile a common kernel: " << status;
        }
      }
    });
  }

  const Context& context() const override { return *context_; }
  const std::string& name() const override { return name_; }
  memory::Allocator& allocator() override { return *allocator_; }

  absl::StatusOr<std::unique_ptr<Queue>> NewQueue(Priority priority) override {
    return MakeQueue(*context_, *routines_, priority);
  }

  absl::StatusOr<std::unique_ptr<Pin>> PinHost(std::span<std::byte> memory) override {
    const Context& context = *context_;
    RETURN_IF_ERROR(context.Check(
        context->cuMemHostRegister(memory.data(), memory.size(),
                                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP),
        "pinning a region"));
    return std::make_unique<HostPin>(context, memory.data());
  }

  absl::StatusOr<Prepared> Prepare(std::span<const plan::Forecast> launches,
                                   Throttle throttle) override {
    return routines_->Prepare(launches, throttle);
  }

  KernelCounts kernel_counts() const override { return routines_->counts(); }

  // After a fault every call fails. This one asks about a stream that nothing uses.
  absl::Status Health() override {
    const CUresult result = context()->cuStreamQuery(nullptr);
    return context().Check(result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result,
                           "running a kernel");
  }

  size_t ScratchBytes(const plan::Operation& operation, int64_t length,
                      int64_t size) const override {
    if (plan::Is<plan::Copy>(operation.primitive)) return 0;
    return routines_->Find(operation)->routine->ScratchBytes(length, size);
  }

 private:
  std::unique_ptr<Context> context_;
  std::string name_;
  std::unique_ptr<memory::Allocator> allocator_;
  std::unique_ptr<RoutineCache> routines_;
  std::jthread warm_up_;
};

int ComputeCapability(const Context& context) {
  return 10 * context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         context.Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

absl::Status CheckSupported(const Context& context, std::string_view name) {
  const auto lacks = [&](std::string_view what) {
    return absl::FailedPreconditionError(absl::StrCat(name, " lacks ", what));
  };
  if (ComputeCapability(context) < kernels::kArchitectures[0].sm) {
    return lacks("compute capability 7.5");
  }
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0) {
    return lacks("virtual memory management");
  }
  if (context.Attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) == 0) {
    return lacks("access to pinned memory at the host's addresses");
  }
  return absl::OkStatus();
}

absl::StatusOr<Target> TargetFor(const Context& context, const Options& options) {
  const int own = ComputeCapability(context);
  const int sm = options.policy_architecture.value_or(own);
  const kernels::Architecture architecture = kernels::ArchitectureFor(sm);
  if (sm < architecture.sm ||
      architecture.shared_bytes > kernels::ArchitectureFor(own).shared_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("policies for sm_", sm, " cannot run on this GPU, which is sm_", own));
  }
  ASSIGN_OR_RETURN(Target::Overrides overrides, Target::ParseOverrides(options.policy_overrides));
  return Target{architecture, context.Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                std::move(overrides), options.on_policy};
}

absl::StatusOr<size_t> CapacityOf(const Context& context, const Options& options) {
  size_t free = 0;
  size_t total = 0;
  RETURN_IF_ERROR(context.Check(context->cuMemGetInfo(&free, &total), "measuring memory"));
  // Kernels, their stacks and partly used pages need some too.
  const size_t usable = (free - std::min(free / 8, size_t{2} << 30)) / options.sharers;
  return std::min(options.capacity.value_or(usable), usable);
}

}  // namespace

absl::StatusOr<int> CountDevices() {
  const absl::StatusOr<const Driver*> found = Driver::Get();
  if (absl::IsNotFound(found.status())) return 0;
  ASSIGN_OR_RETURN(const Driver* driver, found);
  int count = 0;
  RETURN_IF_ERROR(driver->Check(driver->cuDeviceGetCount(&count), "counting GPUs"));
  return count;
}

absl::StatusOr<std::unique_ptr<Device>> Open(const Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Context> owned, Context::Create(options.ordinal));
  const Context& context = *owned;
  char model[256] = {};
  RETURN_IF_ERROR(context.Check(context->cuDeviceGetName(model, sizeof model, context.device()),
                                "naming the GPU"));
  std::string name = absl::StrCat("cuda:", options.ordinal, " (", model, ")");
  RETURN_IF_ERROR(CheckSupported(context, name));

  ASSIGN_OR_RETURN(Target target, TargetFor(context, options));
  ASSIGN_OR_RETURN(std::unique_ptr<Compiler> compiler,
                   Compiler::Create({.architecture = ComputeCapability(context),
                                     .cache_directory = options.cache_directory,
                                     .helper = options.compile_helper}));
  ASSIGN_OR_RETURN(const size_t capacity, CapacityOf(context, options));
  ASSIGN_OR_RETURN(std::unique_ptr<memory::Allocator> allocator,
                   memory::Allocator::Create(MakePages(context), capacity));
  auto routines = std::make_unique<RoutineCache>(context, std::move(compiler), std::move(target));
  auto device = std::make_unique<CudaDevice>(std::move(owned), std::move(name),
                                             std::move(allocator), std::move(routines));
  if (options.warm_up) device->StartWarmUp();
  return device;
}

}  // namespace warpmill::backend::cuda
