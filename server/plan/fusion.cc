#include "server/plan/fusion.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace warpmill::plan {
namespace {

// Numbers nodes in the order of a walk from the roots. Ids would give an order too, but one that
// depends on the rest of the plan, and the same calculation would compile again.
class Fuser {
 public:
  explicit Fuser(const Terms& terms) : terms_(terms) {}

  Fused Run(std::span<const TermId> roots) && {
    for (const TermId root : roots) fused_.formula.results.push_back(NodeFor(root));
    return std::move(fused_);
  }

 private:
  int NodeFor(TermId id) {
    const Term& term = terms_[id];
    if (terms_.traits(id).on_host) {
      return Append({.kind = Node::Kind::kConstant,
                     .type = term.type,
                     .slot = NextSlot(fused_.constants, id)});
    }
    if (const auto at = nodes_.find(id); at != nodes_.end()) return at->second;

    Node node{.kind = term.kind, .type = term.type, .function = term.function};
    // A load's offset goes into its address.
    std::ranges::transform(
        term.arguments | std::views::drop(term.loads() ? 1 : 0), node.arguments.begin(),
        [&](TermId argument) { return argument == kNoTerm ? Node::kNone : NodeFor(argument); });
    if (term.kind == Node::Kind::kGather) NoteNeighbour(term, node);
    if (term.loads()) node.slot = NextSlot(fused_.arrays, id);
    if (term.kind == Node::Kind::kCheck) {
      node.slot = NextSlot(fused_.signals, terms_.alarms()[term.payload].signal);
    }
    return nodes_[id] = Append(node);
  }

  // Names the column of this formula, if any, beside whose element a gather reads.
  void NoteNeighbour(const Term& gather, Node& node) const {
    const Term& index = terms_[gather.arguments[1]];
    if (index.kind != Node::Kind::kCall || index.function != Function::kAdd ||
        terms_[index.arguments[0]].kind != Node::Kind::kIndex) {
      return;
    }
    Term column = gather;
    column.kind = Node::Kind::kColumn;
    column.arguments = {gather.arguments[0], kNoTerm, kNoTerm};
    const auto found =
        std::ranges::find(fused_.arrays, column, [&](TermId id) { return terms_[id]; });
    if (found == fused_.arrays.end()) return;

    const int beside = nodes_.at(*found);
    const std::optional<uint64_t> distance = terms_.Known(index.arguments[1]);
    const bool is_next = distance == 1 && fused_.formula.NextOf(beside) == nullptr;
    if (!is_next && distance != ToWord<int64_t>(-1)) return;
    node.function = is_next ? Function::kAdd : Function::kSubtract;
    node.arguments[2] = beside;
  }

  static int NextSlot(auto& slots, int content) {
    slots.push_back(content);
    return static_cast<int>(slots.size() - 1);
  }

  int Append(const Node& node) {
    fused_.formula.nodes.push_back(node);
    return static_cast<int>(fused_.formula.nodes.size() - 1);
  }

  const Terms& terms_;
  absl::flat_hash_map<TermId, int> nodes_;
  Fused fused_;
};

}  // namespace

Fused Fuse(const Terms& terms, std::span<const TermId> roots) { return Fuser(terms).Run(roots); }

bool Fits(const Terms& terms, std::span<const TermId> roots) {
  if (std::ssize(roots) > Formula::kMaxResults) return false;
  int weight = 0;
  for (const TermId root : roots) weight += terms.traits(root).weight;
  if (weight <= std::min(Formula::kMaxArrays, Formula::kMaxSignals)) return true;

  const Fused fused = Fuse(terms, roots);
  return std::ssize(fused.formula.nodes) <= Formula::kMaxNodes &&
         std::ssize(fused.arrays) <= Formula::kMaxArrays &&
         std::ssize(fused.constants) <= Formula::kMaxConstants &&
         std::ssize(fused.signals) <= Formula::kMaxSignals;
}

}  // namespace warpmill::plan
