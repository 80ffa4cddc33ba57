#include "server/engine/attempt.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/status.h"

namespace warpmill::engine {
namespace {

// A copy is timed by waiting before and after it. Below this size that would cost more than the
// copy does, so only the time to start it counts as copying.
constexpr size_t kTimedCopyBytes = size_t{1} << 20;

}  // namespace

Attempt::Attempt(Station& station, const plan::Program& program, const Interrupt& interrupt,
                 Costs& costs)
    : station_(station),
      program_(program),
      interrupt_(interrupt),
      costs_(costs),
      buffers_(station.device, program),
      placement_(program.results(), program.lent()),
      signals_(program.signal_count()) {}

absl::StatusOr<Attempt::Outcome> Attempt::Run(size_t least_bytes) {
  for (int stage = 0; stage < program_.stage_count(); ++stage) {
    ASSIGN_OR_RETURN(const std::vector<plan::Launch> launches, program_.Bind(stage, signals_));
    const size_t peak = buffers_.LayOut(launches, placement_);
    costs_.Charge(costs_.compile);
    if (stage == 0) {
      RETURN_IF_ERROR(Admit(std::max(peak, least_bytes)));
    } else if (!share_->TryGrow(peak)) {
      return NeedsMemory{peak};
    }
    costs_.peak_bytes = std::max(costs_.peak_bytes, peak);
    RETURN_IF_ERROR(RunStage(launches));
  }
  RETURN_IF_ERROR(interrupt_.Check());
  return Deliver();
}

absl::Status Attempt::Admit(size_t bytes) {
  ASSIGN_OR_RETURN(MemoryBudget::Share share, station_.budget.Reserve(bytes, interrupt_, "plan"));
  share_.emplace(std::move(share));
  ASSIGN_OR_RETURN(QueuePool::Lease lease, station_.queues.Take(interrupt_));
  lease_.emplace(std::move(lease));
  costs_.Charge(costs_.queue);
  std::ranges::fill(queue().signals().first(signals_.size()), 0);
  return absl::OkStatus();
}

absl::Status Attempt::RunStage(std::span<const plan::Launch> stage) {
  RETURN_IF_ERROR(lease_->Finish(StartAll(stage)));
  costs_.Charge(costs_.compute);
  std::ranges::copy(queue().signals().first(signals_.size()), signals_.begin());
  return program_.Fault(signals_);
}

absl::Status Attempt::StartAll(std::span<const plan::Launch> stage) {
  for (const plan::Launch& launch : stage) {
    RETURN_IF_ERROR(interrupt_.Check());
    RETURN_IF_ERROR(buffers_.Provide(launch, queue()));
    const auto* copy = std::get_if<plan::Copy>(&launch.operation->primitive);
    RETURN_IF_ERROR(copy != nullptr ? StartCopy(launch, copy->type) : StartOperation(launch));
    buffers_.Retire(launch, queue());
  }
  return absl::OkStatus();
}

absl::Status Attempt::StartCopy(const plan::Launch& launch, plan::Type type) {
  const size_t size = launch.length * plan::Width(type);
  if (size == 0) return absl::OkStatus();
  const bool timed = size >= kTimedCopyBytes;
  if (timed) RETURN_IF_ERROR(queue().Wait());
  costs_.Charge(costs_.compute);
  RETURN_IF_ERROR(queue().Copy(buffers_.address(launch.outputs[0].buffer),
                               buffers_.address(launch.arrays[0]), size));
  if (timed) RETURN_IF_ERROR(queue().Wait());
  costs_.Charge(costs_.copy);
  return absl::OkStatus();
}

absl::Status Attempt::StartOperation(const plan::Launch& launch) {
  const std::span<int64_t> words = queue().signals();
  absl::InlinedVector<const void*, 8> arrays;
  absl::InlinedVector<int64_t*, 8> signals;
  absl::InlinedVector<void*, 8> outputs;
  for (const plan::Launch::Read read : launch.arrays) arrays.push_back(buffers_.address(read));
  for (const int signal : launch.signals) signals.push_back(&words[signal]);
  for (const auto& write : launch.outputs) outputs.push_back(buffers_.address(write.buffer));

  const plan::Operands operands = {
      .length = launch.length,
      .arrays = arrays,
      .constants = launch.constants,
      .signals = signals,
      .outputs = outputs,
      .aside = launch.aside ? buffers_.address(*launch.aside) : nullptr,
      .count = launch.count ? &words[*launch.count] : nullptr,
      .size = launch.size,
      .scratch = buffers_.scratch(),
  };
  ++costs_.launches;
  return queue().LaunchInterruptibly(*launch.operation, operands,
                                     [this] { return interrupt_.Check(); });
}

// Only now, with every input read and no fault found, may results be copied over inputs.
absl::StatusOr<std::vector<Attempt::Delivery>> Attempt::Deliver() {
  ASSIGN_OR_RETURN(const std::vector<int64_t> lengths, program_.ResultLengths(signals_));
  const std::span<const Placement::Spot> spots = placement_.Decide(lengths);

  std::vector<Delivery> deliveries(lengths.size());
  absl::Status started;
  bool copying = false;
  for (size_t i = 0; i < deliveries.size() && started.ok(); ++i) {
    const plan::Result& result = program_.results()[i];
    const size_t size = lengths[i] * plan::Width(result.type);
    Delivery& delivery = deliveries[i];
    delivery.length = lengths[i];
    void* copy_to = nullptr;
    switch (spots[i].kind) {
      case Placement::Spot::Kind::kInline:
        copy_to = delivery.place.emplace<std::string>(size, '\0').data();
        break;
      case Placement::Spot::Kind::kShared:
        copy_to = spots[i].address;
        [[fallthrough]];
      case Placement::Spot::Kind::kWritten:
        delivery.place = std::span(spots[i].address, size);
        break;
      case Placement::Spot::Kind::kResident:
        delivery.place =
            std::make_shared<Resident>(result.type, size, buffers_.Take(result.buffer), *share_);
        break;
    }
    if (copy_to == nullptr || size == 0) continue;
    copying = true;
    started = queue().Copy(copy_to, buffers_.address(result.buffer), size);
  }
  if (copying) {
    RETURN_IF_ERROR(lease_->Finish(started));
    costs_.Charge(costs_.copy);
  }
  return deliveries;
}

}  // namespace warpmill::engine
