#include "server/backend/cpu/evaluator.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <utility>

#include "server/backend/cpu/elements.h"

namespace warpmill::backend::cpu {
namespace {

using plan::Node;
using Kind = Node::Kind;

constexpr size_t kCacheLine = 64;

bool IsUniform(const Node& node) {
  return node.kind == Kind::kConstant || node.kind == Kind::kScalar;
}

// Whether the node's elements are those of its first argument, in place.
bool IsAlias(const Node& node) { return node.kind == Kind::kBitCast || node.kind == Kind::kCheck; }

// For each node, the nodes whose buffers it is the last to read.
std::vector<std::vector<int>> LastReads(const plan::Formula& formula) {
  const auto count = static_cast<int>(formula.nodes.size());
  std::vector<int> owner(count);
  std::vector<int> last_reader(count, Node::kNone);
  for (int n = 0; n < count; ++n) {
    const Node& node = formula.nodes[n];
    owner[n] = IsAlias(node) ? owner[node.arguments[0]] : n;
    for (const int argument : node.arguments) {
      if (argument != Node::kNone) last_reader[owner[argument]] = n;
    }
  }
  for (const int result : formula.results) last_reader[owner[result]] = Node::kNone;

  std::vector<std::vector<int>> reads(count);
  for (int n = 0; n < count; ++n) {
    if (last_reader[n] != Node::kNone) reads[last_reader[n]].push_back(n);
  }
  return reads;
}

// The number of each node's buffer, or kNone. Nodes share buffers so that a long formula stays in
// the cache, except for uniform nodes, whose buffers are filled once.
std::vector<int> AssignBuffers(const plan::Formula& formula) {
  const std::vector<std::vector<int>> last_reads = LastReads(formula);
  std::vector<int> buffers(formula.nodes.size(), Node::kNone);
  std::vector<int> spare;
  int count = 0;
  for (size_t n = 0; n < buffers.size(); ++n) {
    const Node& node = formula.nodes[n];
    if (node.kind != Kind::kColumn && !IsAlias(node)) {
      if (spare.empty() || IsUniform(node)) spare.push_back(count++);
      buffers[n] = spare.back();
      spare.pop_back();
    }
    for (const int read : last_reads[n]) {
      if (buffers[read] != Node::kNone && !IsUniform(formula.nodes[read])) {
        spare.push_back(buffers[read]);
      }
    }
  }
  return buffers;
}

}  // namespace

void CastResult(plan::Formula& formula, size_t k, plan::Type type) {
  if (formula.result_type(k) == type) return;
  formula.nodes.push_back({.kind = Kind::kCast,
                           .type = type,
                           .arguments = {formula.results[k], Node::kNone, Node::kNone}});
  formula.results[k] = static_cast<int>(formula.nodes.size()) - 1;
}

int LongestChunk(const plan::Formula& formula) {
  int widest = 1;
  for (const Node& node : formula.nodes) {
    if (node.kind != Kind::kColumn) return kChunkLength;
    widest = std::max(widest, plan::Width(node.type));
  }
  return kChunkLength * 8 / widest;
}

Evaluator::Evaluator(const plan::Formula& formula, const plan::Operands& operands)
    : formula_(formula),
      operands_(operands),
      steps_(formula.nodes.size()),
      values_(formula.nodes.size()) {
  const int64_t length = std::min<int64_t>(operands.length, kChunkLength);
  AllocateBuffers(length);
  for (size_t n = 0; n < steps_.size(); ++n) Prepare(formula.nodes[n], steps_[n], length);
}

void Evaluator::Evaluate(Stretch chunk) {
  for (size_t n = 0; n < steps_.size(); ++n) values_[n] = Run(formula_.nodes[n], steps_[n], chunk);
}

void Evaluator::AllocateBuffers(int64_t length) {
  const std::vector<int> buffers = AssignBuffers(formula_);
  const size_t size = kernels::RoundUp(length * sizeof(uint64_t), kCacheLine);
  const size_t count = std::ranges::max(buffers) + 1;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(count * size + kCacheLine);
  std::byte* first = memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kCacheLine;
  for (size_t n = 0; n < steps_.size(); ++n) {
    if (buffers[n] != Node::kNone) steps_[n].buffer = first + buffers[n] * size;
  }
}

void Evaluator::Prepare(const Node& node, Step& step, int64_t length) {
  const auto [a, b, c] = node.arguments;
  if (node.kind == Kind::kCall) {
    step.loop = CallLoop(node.function, formula_.nodes[b == Node::kNone ? a : b].type);
  } else if (node.kind == Kind::kCast) {
    step.loop = CastLoop(node.type, formula_.nodes[a].type);
  } else if (node.kind == Kind::kGather) {
    step.loop = GatherLoop(node.type);
  } else if (node.kind == Kind::kSearch) {
    step.loop = SearchLoop(formula_.nodes[a].type, node.function == plan::Function::kLessEqual);
  } else if (IsUniform(node)) {
    VisitWidth(node.type, [&]<class Bits> {
      const Bits bits = node.kind == Kind::kScalar
                            ? LoadOnce<Bits>(operands_.arrays[node.slot], 0)
                            : plan::FromWord<Bits>(operands_.constants[node.slot]);
      std::fill_n(reinterpret_cast<Bits*>(step.buffer), length, bits);
    });
  }
}

const void* Evaluator::Run(const Node& node, const Step& step, Stretch chunk) {
  const auto argument = [&](int k) {
    return node.arguments[k] == Node::kNone ? nullptr : values_[node.arguments[k]];
  };
  const auto length = static_cast<int>(chunk.length);
  switch (node.kind) {
    case Kind::kConstant:
    case Kind::kScalar:
      return step.buffer;
    case Kind::kIndex: {
      auto* indices = reinterpret_cast<int64_t*>(step.buffer);
      std::iota(indices, indices + length, chunk.begin);
      return indices;
    }
    case Kind::kColumn:
      return ElementAt(operands_.arrays[node.slot], node.type, chunk.begin);
    case Kind::kGather:
    case Kind::kSearch:
      step.loop(argument(0), argument(1), operands_.arrays[node.slot], step.buffer, length);
      return step.buffer;
    case Kind::kCall:
    case Kind::kCast:
      step.loop(argument(0), argument(1), argument(2), step.buffer, length);
      return step.buffer;
    case Kind::kCheck:
      if (std::memchr(argument(1), 0, length) != nullptr) {
        std::atomic_ref(*operands_.signals[node.slot]).store(1, std::memory_order_relaxed);
      }
      return argument(0);
    case Kind::kBitCast:
      return argument(0);
  }
  std::unreachable();
}

}  // namespace warpmill::backend::cpu
