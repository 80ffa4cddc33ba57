#include "server/backend/cuda/queue.h"

#include <atomic>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/plan/program.h"

namespace warpmill::backend::cuda {
namespace {

class StreamQueue final : public Queue, private Launcher {
 public:
  StreamQueue(const Context& context, RoutineCache& routines)
      : context_(context), routines_(routines) {}

  ~StreamQueue() override {
    if (stream_ == nullptr) return;
    Wait().IgnoreError();
    context_->cuMemFree(DevicePointer(device_));
    context_->cuMemFreeHost(host_);
    context_->cuStreamDestroy(stream_);
  }

  absl::Status Start(Device::Priority priority) {
    int normal = 0;
    int urgent = 0;
    context_->cuCtxGetStreamPriorityRange(&normal, &urgent);
    RETURN_IF_ERROR(context_.Check(context_->cuStreamCreateWithPriority(
                                       &stream_, CU_STREAM_NON_BLOCKING,
                                       priority == Device::Priority::kUrgent ? urgent : normal),
                                   "creating a stream"));
    void* host = nullptr;
    RETURN_IF_ERROR(context_.Check(
        context_->cuMemHostAlloc(&host, sizeof(HostWords), CU_MEMHOSTALLOC_DEVICEMAP),
        "allocating a stream's signals"));
    host_ = new (host) HostWords{};
    CUdeviceptr device = 0;
    RETURN_IF_ERROR(context_.Check(context_->cuMemAlloc(&device, sizeof(DeviceWords)),
                                   "allocating a stream's zeros"));
    device_ = reinterpret_cast<DeviceWords*>(device);
    return Zero(device_, sizeof(DeviceWords));
  }

  std::span<int64_t> signals() override { return host_->signals; }

  absl::Status Copy(void* to, const void* from, size_t size) override {
    if (size == 0) return absl::OkStatus();
    return context_.Check(
        context_->cuMemcpyAsync(DevicePointer(to), DevicePointer(from), size, Busy()), "copying");
  }

  // A plain copy would need the other card's pages opened to this one.
  absl::Status CopyFrom(Device& source, void* to, const void* from, size_t size) override {
    const Context& other = static_cast<ContextDevice&>(source).context();
    return context_.Check(
        context_->cuMemcpyPeerAsync(DevicePointer(to), context_.handle(), DevicePointer(from),
                                    other.handle(), size, Busy()),
        "copying between devices");
  }

  absl::Status Zero(void* device_memory, size_t size) override {
    if (size == 0) return absl::OkStatus();
    return context_.Check(context_->cuMemsetD8Async(DevicePointer(device_memory), 0, size, Busy()),
                          "clearing memory");
  }

  absl::Status Launch(const plan::Operation& operation, const plan::Operands& operands) override {
    pending_.push_back(routines_.Find(operation));
    if (const int64_t most = pending_.back()->max_length; operands.length > most) {
      return absl::ResourceExhaustedError(
          absl::StrCat("plan: a step on ", operands.length,
                       " elements could hold the device for too long; with an expression this "
                       "costly it may have ",
                       most, ", so work on smaller pieces"));
    }
    return pending_.back()->routine->Run(operands, *this);
  }

  absl::Status Wait() override {
    const CUresult result = idle_ ? CUDA_SUCCESS : context_->cuStreamSynchronize(stream_);
    idle_ = result == CUDA_SUCCESS;
    // The last routine may be the one that is waiting, with more to launch.
    if (pending_.size() > 1) pending_.erase(pending_.begin(), pending_.end() - 1);
    return context_.Check(result, "running a job");
  }

 private:
  struct HostWords {
    int64_t signals[plan::Program::kMaxSignals];
    alignas(std::max_align_t) std::byte mailbox[kMailboxBytes];
  };

  struct DeviceWords {
    std::byte zeros[4 * kMaxZeros - memory::Allocator::kAlignment];  // The whole fits its pages.
    uint32_t ticket;
  };

  absl::StatusOr<std::byte*> TakeZeros(size_t size) override {
    CHECK_LE(size, kMaxZeros);
    if (zeros_taken_ + size > sizeof device_->zeros) {
      RETURN_IF_ERROR(Zero(device_->zeros, zeros_taken_));
      zeros_taken_ = 0;
    }
    return device_->zeros +
           std::exchange(zeros_taken_, zeros_taken_ + memory::Allocator::Footprint(size));
  }

  absl::StatusOr<uint32_t> Await(uint32_t& word) override {
    constexpr int kLooksPerQuery = 1 << 16;
    const std::atomic_ref mail(word);
    while (true) {
      for (int look = 0; look < kLooksPerQuery; ++look) {
        if (const uint32_t value = mail.load()) return value;
      }
      const CUresult result = context_->cuStreamQuery(stream_);
      if (result == CUDA_ERROR_NOT_READY) continue;
      RETURN_IF_ERROR(context_.Check(result, "running a job"));
      return mail.load();
    }
  }

  CUstream Busy() {
    idle_ = false;
    return stream_;
  }

  uint32_t* ticket() override { return &device_->ticket; }
  void* mailbox() override { return host_->mailbox; }

  absl::Status LaunchKernel(int index, Grid grid, const void** args) override {
    return pending_.back()->kernels[index]->Launch(Busy(), grid, args);
  }

  const Context& context_;
  RoutineCache& routines_;
  CUstream stream_ = nullptr;
  HostWords* host_ = nullptr;
  DeviceWords* device_ = nullptr;
  size_t zeros_taken_ = 0;
  bool idle_ = true;  // Whether nothing has been queued since a wait that succeeded.
  // The routines whose kernels may be running, and so must stay loaded.
  std::vector<std::shared_ptr<const RoutineCache::Entry>> pending_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Queue>> MakeQueue(const Context& context, RoutineCache& routines,
                                                 Device::Priority priority) {
  auto queue = std::make_unique<StreamQueue>(context, routines);
  RETURN_IF_ERROR(queue->Start(priority));
  return queue;
}

}  // namespace warpmill::backend::cuda
