#include "server/plan/program.h"

#include <ranges>
#include <utility>

#include "base/status.h"
#include "server/plan/parts.h"

namespace warpmill::plan {
namespace {

Launch BindOne(const Scheduled& scheduled, std::span<const Buffer> buffers, Evaluator& evaluate) {
  const auto bind_read = [&](const Scheduled::Read& read) {
    return Launch::Read{read.buffer, evaluate(read.offset) * buffers[read.buffer].width};
  };
  Launch launch{.operation = &scheduled.operation,
                .length = evaluate(scheduled.length),
                .signals = scheduled.signals,
                .count = scheduled.count,
                .dead = scheduled.dead};
  for (const Scheduled::Read& read : scheduled.arrays) launch.arrays.push_back(bind_read(read));
  for (const TermId constant : scheduled.constants) launch.constants.push_back(evaluate(constant));
  for (const Scheduled::Write& write : scheduled.outputs) {
    const Buffer& buffer = buffers[write.buffer];
    launch.outputs.push_back({write.buffer, evaluate(buffer.capacity) * buffer.width, write.donor});
  }
  if (scheduled.size != kNoTerm) launch.size = evaluate(scheduled.size);
  if (scheduled.aside) launch.aside = bind_read(*scheduled.aside);
  return launch;
}

}  // namespace

Program::Program(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Program::Program(Program&&) noexcept = default;
Program& Program::operator=(Program&&) noexcept = default;
Program::~Program() = default;

int Program::buffer_count() const {
  return static_cast<int>(parts_->blueprint->graph.buffers().size());
}
int Program::signal_count() const { return parts_->blueprint->graph.terms().signal_count(); }
int Program::stage_count() const { return static_cast<int>(parts_->blueprint->stages.size()); }
std::span<const Input> Program::inputs() const { return parts_->places.inputs; }
std::span<const Result> Program::results() const { return parts_->places.results; }
std::span<std::byte> Program::lent() const { return parts_->places.lent; }

std::vector<Forecast> Program::forecasts() const {
  const Blueprint& blueprint = *parts_->blueprint;
  std::vector<Forecast> forecasts;
  for (const Scheduled& launch : blueprint.stages | std::views::join) {
    forecasts.push_back({&launch.operation, blueprint.graph.terms().Known(launch.length)});
  }
  return forecasts;
}

absl::StatusOr<std::vector<Launch>> Program::Bind(int stage,
                                                  std::span<const int64_t> signals) const {
  if (stage == 0) parts_->evaluated.clear();
  Evaluator evaluate(parts_->blueprint->graph.terms(), signals, parts_->evaluated);
  std::vector<Launch> launches;
  launches.reserve(parts_->blueprint->stages[stage].size());
  for (const Scheduled& scheduled : parts_->blueprint->stages[stage]) {
    launches.push_back(BindOne(scheduled, parts_->blueprint->graph.buffers(), evaluate));
    RETURN_IF_ERROR(evaluate.status());
  }
  return launches;
}

absl::Status Program::Fault(std::span<const int64_t> signals) const {
  for (const Alarm& alarm : parts_->blueprint->graph.terms().alarms()) {
    if (alarm.signal >= 0 && signals[alarm.signal] != 0) {
      return absl::InvalidArgumentError(alarm.message);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> Program::ResultLengths(
    std::span<const int64_t> signals) const {
  Evaluator evaluate(parts_->blueprint->graph.terms(), signals, parts_->evaluated);
  std::vector<int64_t> lengths;
  for (const Result& result : results()) {
    lengths.push_back(evaluate(parts_->blueprint->graph.buffers()[result.buffer].wanted));
  }
  RETURN_IF_ERROR(evaluate.status());
  return lengths;
}

}  // namespace warpmill::plan
