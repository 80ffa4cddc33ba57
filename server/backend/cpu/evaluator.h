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

inline constexpr int kChunkLength = 1024;

// Calls `work` with each chunk of `stretch`, in order.
template <class Work>
void ForEachChunk(Stretch stretch, Work&& work) {
  for (int64_t begin = stretch.begin; begin < stretch.end(); begin += kChunkLength) {
    work(stretch.Part(begin, kChunkLength));
  }
}

// For one thread.
class Evaluator {
 public:
  // Both outlive the evaluator, and the launch's length is not 0.
  Evaluator(const plan::Formula& formula, const plan::Operands& operands);

  // `chunk` lies within the launch's length, and has at most kChunkLength indices.
  void Evaluate(Stretch chunk);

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
