// Linked with the daemon's own main(), this makes faulty_warpmilld, which harms its first GPU on a
// signal: SIGUSR1 launches a kernel that writes to a wild address, and SIGUSR2 one that fills the
// card and never ends. It then logs "Sabotage: " and a status, and tells the daemon nothing.

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <memory>
#include <thread>

#include "absl/log/log.h"
#include "base/status.h"
#include "server/backend/cuda/driver.h"

namespace warpmill::backend::cuda {
namespace {

constexpr char kKernels[] = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry illegal() {
  .reg .b64 address;
  .reg .b32 word;
  mov.u64 address, 4096;
  mov.u32 word, 1;
  st.volatile.global.u32 [address], word;
  ret;
}

.visible .entry endless() {
  .reg .b64 now;
  .reg .pred running;
again:
  mov.u64 now, %globaltimer;
  setp.ne.u64 running, now, 0xffffffffffffffff;
  @running bra again;
  ret;
}
)";

// It frees nothing: that could wait for the kernel.
absl::Status Sabotage(bool endless) {
  ASSIGN_OR_RETURN(std::unique_ptr<Context> owned, Context::Create(0));
  const Context& context = *owned.release();
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  RETURN_IF_ERROR(context.Check(context->cuModuleLoadData(&module, kKernels), "loading PTX"));
  RETURN_IF_ERROR(
      context.Check(context->cuModuleGetFunction(&kernel, module, endless ? "endless" : "illegal"),
                    "finding the kernel"));

  // No job may have a stream that is more urgent.
  int normal = 0;
  int urgent = 0;
  CUstream stream = nullptr;
  context->cuCtxGetStreamPriorityRange(&normal, &urgent);
  RETURN_IF_ERROR(
      context.Check(context->cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, urgent),
                    "creating a stream"));

  // Twice the blocks that fit, and they leave no multiprocessor a thread.
  constexpr unsigned kThreads = 256;
  const unsigned blocks = 2 * context.Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                          context.Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
                          kThreads;
  const CUlaunchConfig config{blocks, 1, 1, kThreads, 1, 1, /*sharedMemBytes=*/0, stream};
  RETURN_IF_ERROR(
      context.Check(context->cuLaunchKernelEx(&config, kernel, nullptr, nullptr), "launching"));
  if (endless) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // For its blocks to settle in.
    return absl::OkStatus();
  }
  const bool harmed = context->cuStreamSynchronize(stream) != CUDA_SUCCESS;
  return harmed ? absl::OkStatus() : absl::InternalError("the wild write did no harm");
}

// Runs before main(). The new thread blocks every signal, so that it takes none of the daemon's.
[[maybe_unused]] const bool kArmed = [] {
  sigset_t triggers;
  sigemptyset(&triggers);
  sigaddset(&triggers, SIGUSR1);
  sigaddset(&triggers, SIGUSR2);
  sigset_t all;
  sigfillset(&all);
  sigset_t usual;
  pthread_sigmask(SIG_BLOCK, &triggers, nullptr);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  std::thread([triggers] {
    for (int signal = 0; sigwait(&triggers, &signal) == 0;) {
      const absl::Status done = Sabotage(signal == SIGUSR2);
      LOG(WARNING) << "Sabotage: " << done;
    }
  }).detach();
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return true;
}();

}  // namespace
}  // namespace warpmill::backend::cuda
