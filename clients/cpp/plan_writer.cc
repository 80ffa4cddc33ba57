#include "clients/cpp/plan_writer.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/wire.h"

namespace warpmill::internal {
namespace {

constexpr int kMaxArguments = 3;  // Of any function.

struct Tree {
  // Whether any call whose arguments all pass this test is within an expression's limits.
  bool can_grow() const {
    return levels < kMaxExpressionDepth && nodes * kMaxArguments < kMaxExpressionNodes;
  }

  v1::Expression expression;
  int levels = 1;
  int nodes = 1;
};

// A call with one user becomes part of that user's expression. Any other, and one whose tree has
// grown as large as it may, becomes a `map` step, which the daemon is free to fuse again.
class PlanWriter final : Operands {
 public:
  absl::StatusOr<v1::Plan> Write(std::span<const Output> outputs, PlaceInput place) && {
    for (const Output& output : outputs) Survey(output.array);
    for (const Node* node : order_) RETURN_IF_ERROR(WriteNode(*node, place));
    for (const Output& output : outputs) plan_.add_outputs()->set_array(Name(output.array));
    return std::move(plan_);
  }

 private:
  struct State {
    int uses = 0;
    bool needs_name = false;
    absl::InlinedVector<bool, 8> wanted;  // By result; ends with the last that is.
    int step = -1;                        // Once it has one.
    Tree tree;                            // Of a call that has no step, until its user takes it.
  };

  // Returns whether the array's node is new.
  bool Use(const Array& array, bool by_name) {
    State& state = states_[&Graph::node(array)];
    const size_t result = Graph::result(array);
    state.wanted.resize(std::max(state.wanted.size(), result + 1));
    state.wanted[result] = true;
    state.needs_name |= by_name;
    return ++state.uses == 1;
  }

  // Counts the uses of all that `output` depends on, and lists each node after its operands.
  void Survey(const Array& output) {
    std::vector<std::pair<const Node*, size_t>> path;
    if (Use(output, true)) path.emplace_back(&Graph::node(output), 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->operands.size()) {
        order_.push_back(node);
        path.pop_back();
      } else if (const auto& [array, by_name] = node->operands[next++]; Use(array, by_name)) {
        path.emplace_back(&Graph::node(array), 0);
      }
    }
  }

  absl::Status WriteNode(const Node& node, PlaceInput place) {
    State& state = states_.at(&node);
    if (const auto* input = std::get_if<Input>(&node.kind)) {
      ASSIGN_OR_RETURN(*AddStep(state).mutable_input(), place(*input));
    } else if (auto leaf = Leaf(node)) {
      if (state.needs_name) *AddStep(state).mutable_map() = *std::move(leaf);
    } else if (const auto* call = std::get_if<Call>(&node.kind)) {
      Tree tree = Apply(*call, node.operands);
      if (state.uses == 1 && !state.needs_name && tree.can_grow()) state.tree = std::move(tree);
      else *AddStep(state).mutable_map() = std::move(tree.expression);
    } else {
      std::get<WriteStep>(node.kind)(AddStep(state), *this);
    }
    return absl::OkStatus();
  }

  v1::Step& AddStep(State& state) {
    state.step = plan_.steps_size();
    v1::Step& step = *plan_.add_steps();
    for (const bool wanted : state.wanted) {
      step.add_results(wanted ? absl::StrCat("step", state.step, ".", step.results_size()) : "");
    }
    return step;
  }

  Tree Apply(const Call& call, std::span<const Node::Operand> operands) {
    Tree tree;
    v1::Call& message = *tree.expression.mutable_call();
    message.set_function(call.function);
    message.set_type(ToWire(call.type));
    for (const Node::Operand& operand : operands) {
      Tree argument = TakeTree(operand.array);
      tree.levels = std::max(tree.levels, argument.levels + 1);
      tree.nodes += argument.nodes;
      *message.add_arguments() = std::move(argument.expression);
    }
    return tree;
  }

  // A constant or a length, which each user spells out. A name would give a constant a type.
  std::optional<v1::Expression> Leaf(const Node& node) {
    v1::Expression leaf;
    if (const auto* constant = std::get_if<v1::Constant>(&node.kind)) {
      *leaf.mutable_constant() = *constant;
    } else if (std::holds_alternative<LengthOf>(node.kind)) {
      leaf.set_length(Name(node.operands.front().array));
    } else {
      return std::nullopt;
    }
    return leaf;
  }

  Tree TakeTree(const Array& array) {
    const Node& node = Graph::node(array);
    if (auto leaf = Leaf(node)) return {*std::move(leaf)};
    State& state = states_.at(&node);
    if (state.step < 0) return std::move(state.tree);
    Tree named;
    named.expression.set_array(Name(array));
    return named;
  }

  std::string Name(const Array& array) override {
    return plan_.steps(states_.at(&Graph::node(array)).step).results(Graph::result(array));
  }

  v1::Expression Expression(const Array& array) override { return TakeTree(array).expression; }

  absl::node_hash_map<const Node*, State> states_;
  std::vector<const Node*> order_;
  v1::Plan plan_;
};

}  // namespace

absl::StatusOr<v1::Plan> WritePlan(std::span<const Output> outputs, PlaceInput place) {
  return PlanWriter().Write(outputs, place);
}

}  // namespace warpmill::internal
