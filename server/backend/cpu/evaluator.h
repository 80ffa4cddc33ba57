// Interprets a formula, a node at a time over chunks that stay in the first-level cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "server/backend/cpu/node_loops.h"
#include "server/backend/cpu/parallel.h"
#include "server/plan/formula.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cpu {

// Converts result k to `type`, if it is of another.
void CastResult(plan::Formula& formula, size_t k, plan::Type type);

// The most indices to evaluate at once: kChunkLength, or more if the formula only reads narrow
// columns in place.
int LongestChunk(const plan::Formula& formula);

// For one thread.
class Evaluator {
 public:
  // Both outlive the evaluator, and the launch's length is not 0.
  Evaluator(const plan::Formula& formula, const plan::Operands& operands);

  // `chunk` lies within the launch's length, and has at most LongestChunk() indices.
  void Evaluate(Stretch chunk);

  // Evaluates each chunk of `tile` in order, and then calls `work` with it.
  template <class Work>
  void Sweep(Stretch tile, Work&& work, int chunk_length = kChunkLength) {
    const auto step = [&](Stretch chunk) {
      Evaluate(chunk);
      work(chunk);
    };
    ForEachChunk(tile, step, chunk_length);
  }

  // The elements of a result in the latest chunk. A plain column is not copied, so these may be a
  // client's memory, and differ from one read to the next.
  const void* result(size_t k) const { return values_[formula_.results[k]]; }

 private:
  struct Step {
    NodeLoop loop = nullptr;
    std::byte* buffer = nullptr;  // Null if the node's elements already lie elsewhere.
  };

  void AllocateBuffers(int64_t length);
  // Does what is the same for all chunks.
  void Prepare(const plan::Node& node, Step& step, int64_t length);
  // Returns where the node's elements are.
  const void* Run(const plan::Node& node, const Step& step, Stretch chunk);

  const plan::Formula& formula_;
  const plan::Operands& operands_;
  std::unique_ptr<std::byte[]> memory_;
  std::vector<Step> steps_;          // By node.
  std::vector<const void*> values_;  // By node.
};

}  // namespace warpmill::backend::cpu
