// The inside of a Program.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/plan/graph.h"
#include "server/plan/places.h"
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

struct Program::Parts {
  explicit Parts(bool fuse) : graph(fuse) {}

  Graph graph;
  Outputs outputs;
  std::vector<Input> inputs;
  std::vector<std::vector<Scheduled>> stages;
  // Of the run in progress: lengths form chains that would be long to walk in every stage.
  Evaluator::Memo evaluated;
};

// Fills `inputs` and `stages` from the graph, and settles which results can be written directly.
void Schedule(Program::Parts& parts);

}  // namespace warpmill::plan
