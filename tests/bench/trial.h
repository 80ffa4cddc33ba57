// A task's data on the device, and the peer's side of it.
#pragma once

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/bench/column.h"
#include "tests/bench/runtime.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/table.h"
#include "tests/bench/task.h"

namespace warpmill::bench {

class Trial {
 public:
  // Generates the inputs and, `with_peer`, the expected answers. `task` must outlive the trial.
  static absl::StatusOr<Trial> Create(const Task& task, bool with_peer);

  const Task& task() const { return *task_; }
  Columns inputs() const { return inputs_.columns(); }

  // The peer on resident data.
  absl::StatusOr<double> TimePeer(const Stopwatch& stopwatch) const;
  // The peer from pinned host memory to pinned host memory, for a task of one input and output.
  absl::StatusOr<double> TimePeerWithCopies(const Stopwatch& stopwatch) const;

  // Holds `result`, in device memory, against the peer's answer of that index, if there is a peer.
  absl::Status Check(size_t output, std::span<std::byte> result) const;

 private:
  // A peer with its outputs and its scratch.
  struct Call {
    const Peer* peer;
    Table outputs;
    Memory scratch;
    size_t scratch_bytes = 0;
  };

  explicit Trial(const Task& task) : task_(&task) {}

  absl::StatusOr<Call> Prepare(const Peer& peer) const;
  absl::Status Start(Call& call) const;
  absl::Status FindAnswers();

  const Task* task_;
  Table inputs_;
  Table answers_;
};

}  // namespace warpmill::bench
