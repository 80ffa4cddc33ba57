#include "tests/bench/trial.h"

#include <cstdint>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "tests/bench/data.h"

namespace warpmill::bench {

absl::StatusOr<Trial> Trial::Create(const Task& task, bool with_peer) {
  Trial trial(task);
  uint64_t seed = 0;
  for (const Task::Input& input : task.inputs) {
    RETURN_IF_ERROR(trial.inputs_.Add(input.type, input.LengthBeside(task.length)));
    const Column column = trial.inputs().back();
    RETURN_IF_ERROR(input.given.empty() ? FromCuda(Generate(input.distribution, ++seed, column))
                                        : Copy(column.data, input.given.data(), column.bytes()));
  }
  if (with_peer) RETURN_IF_ERROR(trial.FindAnswers());
  return trial;
}

absl::StatusOr<Trial::Call> Trial::Prepare(const Peer& peer) const {
  Call call = {.peer = &peer};
  for (const Task::Output& output : task_->peer_outputs) {
    RETURN_IF_ERROR(call.outputs.Add(output.type, output.capacity));
  }
  RETURN_IF_ERROR(Start(call));  // With no scratch yet, this only asks for its size.
  ASSIGN_OR_RETURN(call.scratch, AllocateDevice(call.scratch_bytes));
  return call;
}

absl::Status Trial::Start(Call& call) const {
  return FromCuda(
      (*call.peer)(call.scratch.get(), call.scratch_bytes, inputs(), call.outputs.columns()));
}

absl::Status Trial::FindAnswers() {
  ASSIGN_OR_RETURN(Call call, Prepare(task_->precise_peer ? task_->precise_peer : task_->peer));
  RETURN_IF_ERROR(Start(call));
  RETURN_IF_ERROR(Wait());
  answers_ = std::move(call.outputs);
  for (const auto adapt : task_->adapters) RETURN_IF_ERROR((answers_.*adapt)());
  return absl::OkStatus();
}

absl::StatusOr<double> Trial::TimePeer(const Stopwatch& stopwatch) const {
  ASSIGN_OR_RETURN(Call call, Prepare(task_->peer));
  return stopwatch.MedianMs([&] {
    RETURN_IF_ERROR(Start(call));
    return Wait();
  });
}

absl::StatusOr<double> Trial::TimePeerWithCopies(const Stopwatch& stopwatch) const {
  ASSIGN_OR_RETURN(Call call, Prepare(task_->peer));
  const Column input = inputs()[0];
  const Column output = call.outputs.columns()[0];
  ASSIGN_OR_RETURN(const Memory source, AllocatePinned(input.bytes()));
  ASSIGN_OR_RETURN(const Memory destination, AllocatePinned(output.bytes()));
  RETURN_IF_ERROR(Copy(source.get(), input.data, input.bytes()));
  return stopwatch.MedianMs([&] {
    RETURN_IF_ERROR(StartCopy(input.data, source.get(), input.bytes()));
    RETURN_IF_ERROR(Start(call));
    return Copy(destination.get(), output.data, output.bytes());
  });
}

absl::Status Trial::Check(size_t output, std::span<std::byte> result) const {
  if (answers_.columns().empty()) return absl::OkStatus();
  const Column expected = answers_.columns()[output];
  const std::string& name = task_->results[output];
  if (result.size() != expected.bytes()) {
    return absl::DataLossError(absl::StrCat("'", name, "' has ", result.size(),
                                            " bytes, and the peer's has ", expected.bytes()));
  }

  Differences differences;
  ASSIGN_OR_RETURN(const Memory total, AllocateDevice(sizeof differences));
  RETURN_IF_ERROR(Copy(total.get(), &differences, sizeof differences));
  RETURN_IF_ERROR(FromCuda(Compare({expected.type, expected.length, result.data()}, expected,
                                   task_->rounded ? task_->length : 0,
                                   static_cast<Differences*>(total.get()))));
  RETURN_IF_ERROR(Copy(&differences, total.get(), sizeof differences));
  if (differences.count == 0) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("'", name, "' differs from the peer's in ",
                                          differences.count, " of ", expected.length,
                                          " elements, first at ", differences.first));
}

}  // namespace warpmill::bench
