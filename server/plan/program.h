// A plan that has been validated, lowered and fused, and cut into stages for the engine to run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/plan/operation.h"
#include "server/plan/type.h"

namespace warpmill::plan {

// Names an array in memory: an index below Program::buffer_count().
using BufferId = int;

// A buffer that exists before the job starts, and that no launch writes.
struct Input {
  BufferId buffer;
  std::span<const std::byte> bytes;
};

// An operation, with everything but its addresses known.
struct Launch {
  struct Read {
    BufferId buffer;
    int64_t offset;  // In bytes.
  };
  struct Write {
    BufferId buffer;
    int64_t size;  // In bytes: an upper bound on what is written.
    // A buffer of at least that size, which this launch reads last: the output takes its memory.
    std::optional<BufferId> donor;
  };

  const Operation* operation;
  // Those of Operands, with buffers for addresses and indices for signals.
  int64_t length;
  absl::InlinedVector<Read, 4> arrays;
  absl::InlinedVector<uint64_t, 4> constants;
  absl::InlinedVector<int, 4> signals;
  absl::InlinedVector<Write, 2> outputs;
  std::optional<Read> aside;
  std::optional<int> count;
  int64_t size = 0;
  // The buffers that nothing needs after this launch. No input, result or donor is among them.
  absl::InlinedVector<BufferId, 4> dead;
};

// One output of the plan. Each has a buffer of its own, written by one launch and never a donor.
struct Result {
  enum class Place : uint8_t { kNumbers, kPacked, kLent, kResident, kDestination };

  BufferId buffer;
  Type type;
  bool scalar;
  Place place = {};
  std::span<std::byte> destination = {};  // For kDestination.
  // Whether the launch may write straight into the destination or the lent extent, if its upper
  // bound fits: it writes in one pass, no launch reads the buffer, and no input lies there.
  bool direct = false;
  bool may_fall_short = false;  // Of its upper bound.
};

// Launches tell the host about their data through signals: words that start at zero, and that the
// engine hands back after each stage.
class Program {
 public:
  static constexpr int kMaxSignals = 1 << 16;

  struct Parts;
  explicit Program(std::unique_ptr<Parts> parts);
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  int buffer_count() const;
  int signal_count() const;
  int stage_count() const;
  std::span<const Input> inputs() const;
  std::span<const Result> results() const;
  std::span<std::byte> lent() const;

  // The launches of all stages, for compiling ahead.
  std::vector<Forecast> forecasts() const;

  // The launches of a stage, once all earlier ones have been bound and run; stage 0 starts a new
  // run. Fails if the lengths that those found do not suit a step.
  absl::StatusOr<std::vector<Launch>> Bind(int stage, std::span<const int64_t> signals) const;

  // The error for the earliest step that found a fault in its data, if any has.
  absl::Status Fault(std::span<const int64_t> signals) const;

  // The length of each result, once all stages have run.
  absl::StatusOr<std::vector<int64_t>> ResultLengths(std::span<const int64_t> signals) const;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace warpmill::plan
