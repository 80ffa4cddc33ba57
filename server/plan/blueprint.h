// The part of a Program that does not depend on where its arrays lie, or on what they hold.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/plan/graph.h"
#include "server/plan/program.h"

namespace warpmill::plan {

// A Launch whose sizes are still terms on the host.
struct Scheduled {
  struct Read {
    BufferId buffer;
    TermId offset;      // In elements.
    bool once = false;  // Whether a formula reads each element just once.
  };
  struct Write {
    BufferId buffer;
    std::optional<BufferId> donor;
  };

  Operation operation;
  TermId length;
  absl::InlinedVector<Read, 4> arrays;
  TermList constants;
  absl::InlinedVector<int, 4> signals;
  absl::InlinedVector<Write, 2> outputs;
  std::optional<Read> aside;
  TermId size;
  std::optional<int> count;
  absl::InlinedVector<BufferId, 4> dead;
};

struct Blueprint {
  explicit Blueprint(bool fuse) : graph(fuse) {}

  Graph graph;
  std::vector<BufferId> inputs;  // In the order of their steps.
  // They have no places yet, and `direct` says only that the launch could write to any.
  std::vector<Result> results;
  std::vector<std::vector<Scheduled>> stages;
};

// Fills `stages` from the graph, and settles which results can be written directly.
void Schedule(Blueprint& blueprint);

}  // namespace warpmill::plan
