// Passes over a graph's instructions.
#pragma once

#include <vector>

#include "server/plan/graph.h"

namespace warpmill::plan {

// Follows a list of instructions as it grows, and tells what each next one has to wait for.
class Producers {
 public:
  // Positions in the list; -1 for none.
  struct Latest {
    int buffer = -1;  // The last to write a buffer that is read.
    int signal = -1;  // The last to give a count that the host needs.
  };

  explicit Producers(const Graph& graph);

  Latest Before(const Instruction& instruction);
  void Record(const Instruction& instruction, int position);

 private:
  const Graph& graph_;
  std::vector<int> buffers_;
  std::vector<std::optional<Latest>> terms_;
};

// Removes the instructions that no result depends on.
void DropDead(Graph& graph);

// Folds each map, reduce or select into an earlier one that can do its work in the same pass.
void MergeSiblings(Graph& graph);

}  // namespace warpmill::plan
