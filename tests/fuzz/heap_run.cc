#include "tests/fuzz/heap_run.h"

#include <algorithm>
#include <memory>
#include <new>

#include "absl/base/no_destructor.h"
#include "base/status.h"
#include "server/backend/cpu/open.h"
#include "server/plan/planner.h"

namespace warpmill::fuzz {
namespace {

constexpr int64_t kMaxLength = 1 << 15;
constexpr std::align_val_t kAlignment{memory::Allocator::kAlignment};

using Bytes = std::shared_ptr<std::byte>;

Bytes Allocate(size_t size) {
  return {static_cast<std::byte*>(operator new(size, kAlignment)),
          [](std::byte* bytes) { operator delete(bytes, kAlignment); }};
}

class NoHandles final : public plan::Catalog {
  absl::StatusOr<std::span<std::byte>> FindRegion(uint64_t /*handle*/) override {
    return absl::NotFoundError("no region");
  }
  absl::StatusOr<Resident> FindResident(uint64_t /*handle*/) override {
    return absl::NotFoundError("no array");
  }
};

struct Cpu {
  std::unique_ptr<backend::Device> device = backend::cpu::Open(1 << 20).value();
  std::unique_ptr<backend::Queue> queue = device->NewQueue({}).value();
};

absl::Status Launch(Cpu& cpu, const plan::Launch& launch, std::vector<Bytes>& buffers) {
  if (std::max(launch.length, launch.size) > kMaxLength)
    return absl::ResourceExhaustedError("too long");
  const auto address = [&](plan::Launch::Read read) {
    return buffers[read.buffer].get() + read.offset;
  };
  const std::span<int64_t> words = cpu.queue->signals();
  std::vector<const void*> arrays;
  std::vector<int64_t*> signals;
  std::vector<void*> outputs;
  std::ranges::transform(launch.arrays, std::back_inserter(arrays), address);
  for (const int signal : launch.signals) signals.push_back(&words[signal]);
  for (const plan::Launch::Write& write : launch.outputs) {
    if (write.size > 16 * kMaxLength) return absl::ResourceExhaustedError("too large");
    buffers[write.buffer] = write.donor ? buffers[*write.donor] : Allocate(write.size);
    outputs.push_back(buffers[write.buffer].get());
  }
  if (const auto* copy = std::get_if<plan::Copy>(&launch.operation->primitive)) {
    return cpu.queue->Copy(outputs[0], arrays[0], launch.length * plan::Width(copy->type));
  }
  const size_t scratch_size =
      cpu.device->ScratchBytes(*launch.operation, launch.length, launch.size);
  const Bytes scratch = Allocate(scratch_size);
  return cpu.queue->Launch(*launch.operation,
                           {.length = launch.length,
                            .arrays = arrays,
                            .constants = launch.constants,
                            .signals = signals,
                            .outputs = outputs,
                            .aside = launch.aside ? address(*launch.aside) : nullptr,
                            .count = launch.count ? &words[*launch.count] : nullptr,
                            .size = launch.size,
                            .scratch = {scratch.get(), scratch_size}});
}

}  // namespace

absl::StatusOr<std::vector<Result>> RunOnHeap(const v1::RunRequest& request) {
  static absl::NoDestructor<Cpu> cpu;
  NoHandles catalog;
  ASSIGN_OR_RETURN(const plan::Program program, plan::Planner().Plan(request, catalog));

  std::vector<Bytes> buffers(program.buffer_count());
  for (const plan::Input& input : program.inputs()) {
    buffers[input.buffer] = Allocate(input.bytes.size());
    std::ranges::copy(input.bytes, buffers[input.buffer].get());
  }
  const std::span<int64_t> signals = cpu->queue->signals().first(program.signal_count());
  std::ranges::fill(signals, 0);
  for (int stage = 0; stage < program.stage_count(); ++stage) {
    ASSIGN_OR_RETURN(const std::vector<plan::Launch> launches, program.Bind(stage, signals));
    for (const plan::Launch& launch : launches) {
      RETURN_IF_ERROR(Launch(*cpu, launch, buffers));
      for (const plan::BufferId dead : launch.dead) buffers[dead].reset();
    }
    RETURN_IF_ERROR(program.Fault(signals));
  }

  ASSIGN_OR_RETURN(const std::vector<int64_t> lengths, program.ResultLengths(signals));
  std::vector<Result> results;
  for (size_t i = 0; const plan::Result& result : program.results()) {
    const auto* bytes = reinterpret_cast<const char*>(buffers[result.buffer].get());
    results.emplace_back(result.type, std::string(bytes, lengths[i++] * plan::Width(result.type)));
  }
  return results;
}

}  // namespace warpmill::fuzz
