#include "server/plan/passes.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "server/plan/fusion.h"

namespace warpmill::plan {
namespace {

// The terms that an instruction reads.
TermList Roots(const Instruction& instruction) {
  TermList roots = instruction.inputs;
  roots.push_back(instruction.length);
  roots.push_back(instruction.aside);
  roots.push_back(instruction.size);
  return roots;
}

// Instructions can merge only if their keys are equal: the kind, the length, and a select's count
// or the offsets of segments.
using SiblingKey = std::tuple<size_t, TermId, Extras>;

std::optional<SiblingKey> KeyOf(const Instruction& instruction) {
  const Primitive& primitive = instruction.primitive;
  if (!Is<Map>(primitive) && !Is<Reduce>(primitive) && !Is<Select>(primitive)) return std::nullopt;
  return SiblingKey{primitive.index(), instruction.length, instruction};
}

// Without a column in common, a merge would save no traffic and cost a kernel of a new shape.
bool ShareColumn(const Terms& terms, const Instruction& a, const Instruction& b) {
  const TermList under_a = terms.UnderOnDevice(a.inputs);
  return std::ranges::any_of(terms.UnderOnDevice(b.inputs), [&](TermId id) {
    return terms[id].loads() && terms.traits(id).varies && std::ranges::binary_search(under_a, id);
  });
}

bool CanJoin(const Select& into, const Select& from) {
  // Each fold makes the state that a kernel passes between threads and tiles larger.
  constexpr int kMaxFolds = 4;
  const auto count = [](const Select& select) {
    return std::ranges::count_if(select.folds, &std::optional<Fold>::has_value);
  };
  return (into.folds.empty() || into.mode == from.mode) && count(into) + count(from) <= kMaxFolds;
}

bool TryMerge(const Terms& terms, Instruction& into, const Instruction& from) {
  const auto* select = std::get_if<Select>(&from.primitive);
  if (select ? !CanJoin(std::get<Select>(into.primitive), *select)
             : !ShareColumn(terms, into, from)) {
    return false;
  }
  // Selects with one count have equal masks, which come last.
  const int masks = select ? 1 : 0;
  TermList inputs = into.inputs;
  inputs.insert(inputs.end() - masks, from.inputs.begin(), from.inputs.end() - masks);
  if (!Fits(terms, inputs)) return false;

  into.inputs = std::move(inputs);
  into.outputs.insert(into.outputs.end(), from.outputs.begin(), from.outputs.end());
  if (auto* reduce = std::get_if<Reduce>(&into.primitive)) {
    std::ranges::copy(std::get<Reduce>(from.primitive).folds, std::back_inserter(reduce->folds));
  } else if (auto* joined = std::get_if<Select>(&into.primitive)) {
    std::ranges::copy(select->folds, std::back_inserter(joined->folds));
    joined->mode = select->mode;
  }
  return true;
}

}  // namespace

Producers::Producers(const Graph& graph)
    : graph_(graph), buffers_(graph.buffers().size(), -1), terms_(graph.terms().size()) {}

Producers::Latest Producers::Before(const Instruction& instruction) {
  const Terms& terms = graph_.terms();
  const auto latest_of = [&](const auto& ids, Latest latest) {
    for (const TermId id : ids) {
      if (id == kNoTerm) continue;
      latest = {std::max(latest.buffer, terms_[id]->buffer),
                std::max(latest.signal, terms_[id]->signal)};
    }
    return latest;
  };
  const TermList roots = Roots(instruction);
  for (const TermId id : terms.Under(roots, [&](TermId id) { return !terms_[id]; })) {
    if (terms_[id]) continue;
    const Term& term = terms[id];
    terms_[id] = latest_of(term.arguments, {.buffer = term.loads() ? buffers_[term.buffer()] : -1});
  }
  return latest_of(roots, {});
}

void Producers::Record(const Instruction& instruction, int position) {
  for (const BufferId output : instruction.outputs) buffers_[output] = position;
  if (instruction.count != kNoTerm && !terms_[instruction.count]) {
    terms_[instruction.count] = Latest{.signal = position};
  }
}

void DropDead(Graph& graph) {
  const Terms& terms = graph.terms();
  std::vector<bool> live_terms(terms.size());
  std::vector<bool> live_buffers(graph.buffers().size());
  const auto mark = [&](std::span<const TermId> roots) {
    for (const TermId id : terms.Under(roots, [&](TermId id) { return !live_terms[id]; })) {
      live_terms[id] = true;
      if (terms[id].loads()) live_buffers[terms[id].buffer()] = true;
    }
  };
  for (size_t id = 0; id < live_buffers.size(); ++id) {
    if (!graph.buffers()[id].is_result()) continue;
    live_buffers[id] = true;
    mark({&graph.buffers()[id].wanted, 1});
  }

  std::vector<Instruction>& instructions = graph.instructions();
  auto kept = instructions.rbegin();
  for (auto next = instructions.rbegin(); next != instructions.rend(); ++next) {
    // Selects with one count leave it to one of them, which has no outputs.
    const bool gives_count = next->outputs.empty() || Is<Group>(next->primitive);
    const bool live =
        (gives_count && live_terms[next->count]) ||
        std::ranges::any_of(next->outputs, [&](BufferId id) -> bool { return live_buffers[id]; });
    if (!live) continue;
    mark(Roots(*next));
    std::iter_swap(kept++, next);
  }
  instructions.erase(instructions.begin(), kept.base());
}

void MergeSiblings(Graph& graph) {
  if (graph.instructions().size() < 2) return;
  std::vector<Instruction> merged;
  absl::flat_hash_map<SiblingKey, int> last_with_key;
  Producers producers(graph);
  for (Instruction& instruction : graph.instructions()) {
    const std::optional<SiblingKey> key = KeyOf(instruction);
    const auto sibling = key ? last_with_key.find(*key) : last_with_key.end();
    if (sibling != last_with_key.end()) {
      const int position = sibling->second;
      const Producers::Latest latest = producers.Before(instruction);
      if (std::max(latest.buffer, latest.signal) < position &&
          TryMerge(graph.terms(), merged[position], instruction)) {
        producers.Record(instruction, position);
        continue;
      }
    }
    const int position = static_cast<int>(merged.size());
    if (key) last_with_key[*key] = position;
    producers.Record(instruction, position);
    merged.push_back(std::move(instruction));
  }
  graph.instructions() = std::move(merged);
}

}  // namespace warpmill::plan
