#include "server/engine/attempt.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "server/engine/trace.h"

namespace warpmill::engine {
namespace {

// About how much memory a launch moves, for the scheduler.
size_t BytesOf(const plan::Launch& launch) {
  size_t written = 0;
  for (const plan::Launch::Write& write : launch.outputs) written += write.size;
  const int64_t offsets = launch.aside ? launch.size : 0;
  return std::max(written, (launch.length + offsets) * sizeof(int64_t));
}

// Changing lanes costs a wait for the device, so the short launches that prepare for a long one
// count as long themselves.
size_t WidestOfNext(std::span<const plan::Launch> launches) {
  constexpr size_t kLookAhead = 3;
  size_t widest = 0;
  for (const plan::Launch& launch : launches.first(std::min(kLookAhead, launches.size()))) {
    if (plan::Is<plan::Copy>(launch.operation->primitive)) break;
    widest = std::max(widest, BytesOf(launch));
  }
  return widest;
}

}  // namespace

Attempt::Attempt(Node& node, Station& station, Tenant& tenant, const plan::Program& program,
                 const Interrupt& interrupt, Costs& costs)
    : station_(station),
      budget_(tenant.memory(station)),
      program_(program),
      interrupt_(interrupt),
      costs_(costs),
      buffers_(station.device(), program),
      placement_(program.results(), program.lent()),
      signals_(program.signal_count()),
      lease_(station, tenant, interrupt, costs, signals_) {
  for (const plan::Input& input : program.inputs()) {
    const Station* holder = node.HolderOf(input.bytes.data());
    if (holder != nullptr && holder != &station) imports_.push_back({input, &holder->device()});
  }
}

absl::StatusOr<Attempt::Outcome> Attempt::Run(size_t least_bytes) {
  size_t imported = 0;
  for (const Import& import : imports_) {
    imported += memory::Allocator::Footprint(import.input.bytes.size());
  }
  for (int stage = 0; stage < program_.stage_count(); ++stage) {
    ASSIGN_OR_RETURN(const std::vector<plan::Launch> launches, program_.Bind(stage, signals_));
    const size_t peak = buffers_.LayOut(launches, placement_);
    costs_.Charge(costs_.compile);
    if (stage == 0) {
      if (peak > least_bytes && imported + peak > budget_.room()) return NeedsMemory{peak};
      RETURN_IF_ERROR(Admit(imported + std::max(peak, least_bytes)));
    } else if (!share_->TryGrow(imported + peak)) {
      return NeedsMemory{peak};
    }
    costs_.peak_bytes = std::max(costs_.peak_bytes, imported + peak);
    RETURN_IF_ERROR(RunStage(launches));
  }
  RETURN_IF_ERROR(interrupt_.Check());
  return Deliver();
}

absl::Status Attempt::Admit(size_t bytes) {
  {
    const Trace trace("wait for memory");
    ASSIGN_OR_RETURN(MemoryBudget::Share share, budget_.Reserve(bytes, interrupt_, "plan"));
    share_.emplace(std::move(share));
  }
  costs_.Charge(costs_.queue);
  return lease_.Finish(StartImports());
}

absl::Status Attempt::StartImports() {
  for (const auto& [input, source] : imports_) {
    RETURN_IF_ERROR(lease_.Ready());
    RETURN_IF_ERROR(buffers_.Rehouse(input, lease_.queue()));
    RETURN_IF_ERROR(lease_.Copy(buffers_.address(input.buffer), input.bytes.data(),
                                input.bytes.size(), source));
  }
  return absl::OkStatus();
}

absl::Status Attempt::RunStage(std::span<const plan::Launch> stage) {
  const Trace trace("stage");
  RETURN_IF_ERROR(lease_.Finish(StartAll(stage)));
  costs_.Charge(costs_.compute);
  return program_.Fault(signals_);
}

absl::Status Attempt::StartAll(std::span<const plan::Launch> stage) {
  size_t remaining = 0;
  for (const plan::Launch& launch : stage) remaining += BytesOf(launch);
  for (; !stage.empty(); stage = stage.subspan(1)) {
    const plan::Launch& launch = stage.front();
    const auto* copy = std::get_if<plan::Copy>(&launch.operation->primitive);
    RETURN_IF_ERROR(lease_.Ready(WidestOfNext(stage), remaining));
    RETURN_IF_ERROR(buffers_.Provide(launch, lease_.queue()));
    RETURN_IF_ERROR(copy != nullptr ? lease_.Copy(buffers_.address(launch.outputs[0].buffer),
                                                  buffers_.address(launch.arrays[0]),
                                                  launch.length * plan::Width(copy->type))
                                    : StartOperation(launch));
    buffers_.Retire(launch, lease_.queue());
    remaining -= BytesOf(launch);
  }
  return absl::OkStatus();
}

absl::Status Attempt::StartOperation(const plan::Launch& launch) {
  const std::span<int64_t> words = lease_.queue().signals();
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
  return lease_.queue().LaunchInterruptibly(*launch.operation, operands,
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
    std::byte* copy_to = nullptr;
    switch (spots[i].kind) {
      case Placement::Spot::Kind::kInline:
        copy_to =
            reinterpret_cast<std::byte*>(delivery.place.emplace<std::string>(size, '\0').data());
        break;
      case Placement::Spot::Kind::kShared:
        copy_to = spots[i].address;
        [[fallthrough]];
      case Placement::Spot::Kind::kWritten:
        delivery.place = std::span(spots[i].address, size);
        break;
      case Placement::Spot::Kind::kResident:
        delivery.place = std::make_shared<Resident>(station_, result.type, size,
                                                    buffers_.Take(result.buffer), *share_);
        break;
    }
    if (copy_to == nullptr || size == 0) continue;
    copying = true;
    started = lease_.Copy(copy_to, buffers_.address(result.buffer), size);
  }
  if (copying) {
    RETURN_IF_ERROR(lease_.Finish(started));
    costs_.Charge(costs_.copy);
  }
  return deliveries;
}

}  // namespace warpmill::engine
