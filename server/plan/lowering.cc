#include "server/plan/lowering.h"

#include "base/status.h"
#include "server/plan/passes.h"
#include "server/plan/scope.h"
#include "server/plan/steps/steps.h"
#include "server/plan/uses.h"

namespace warpmill::plan {
namespace {

Results LowerStep(const v1::Step& step, Scope& scope, std::span<const InputShape> inputs,
                  Blueprint& blueprint, const Field& field) {
  switch (step.kind_case()) {
    case v1::Step::kInput: {
      const Value input = blueprint.graph.Input(inputs[blueprint.inputs.size()]);
      blueprint.inputs.push_back(static_cast<BufferId>(blueprint.graph.buffers().size() - 1));
      return std::vector{input};
    }
    case v1::Step::kMap: {
      ASSIGN_OR_RETURN(const Operand mapped, scope.Lower(step.map(), field.Member("map")));
      return std::vector{mapped.value};
    }
#define X(Message, name)     \
  case v1::Step::k##Message: \
    return Lower(step.name(), {scope, field.Member(#name), step.results()});
      WARPMILL_STEPS(X)
#undef X
    case v1::Step::KIND_NOT_SET:
      break;
  }
  return field.Member("kind").Invalid("is missing, or is not a step that this daemon knows");
}

// One step can lower to hundreds of primitives, so the number of steps does not bound a job.
absl::Status CheckSize(Graph& graph, const Field& field) {
  constexpr size_t kMaxInstructions = 16384;
  constexpr size_t kMaxTerms = size_t{1} << 18;
  const auto past = [&](size_t limit, std::string_view what) {
    return absl::ResourceExhaustedError(
        field.Say("brings the plan past ", limit, " ", what, ". Split the plan"));
  };
  if (graph.instructions().size() > kMaxInstructions)
    return past(kMaxInstructions, "passes over arrays");
  if (graph.terms().size() > kMaxTerms) return past(kMaxTerms, "element-wise operations");
  if (graph.terms().signal_count() > Program::kMaxSignals)
    return past(Program::kMaxSignals, "checks and counts");
  return absl::OkStatus();
}

absl::Status NameResults(const v1::Step& step, const Values& results, Scope& scope, Uses& uses,
                         const Field& field) {
  Graph& graph = scope.graph();
  if (step.results_size() > std::ssize(results)) {
    return field.Member("results").Invalid("has ", step.results_size(),
                                           " names, but the step gives ", results.size());
  }
  for (int i = 0; i < step.results_size(); ++i) {
    if (step.results(i).empty()) continue;
    // Each step that uses a lazy result computes it again.
    const Terms::Traits traits = results[i].traits();
    const bool stays_lazy =
        traits.on_host || (graph.fuse() && (!traits.costly || uses.Of(step.results(i)) <= 1));
    RETURN_IF_ERROR(scope.Define(step.results(i), stays_lazy ? results[i] : graph.Store(results[i]),
                                 field.Member("results", i)));
  }
  return absl::OkStatus();
}

// Of several results that start one buffer, the first to ask keeps it and the others are copied. So
// those that fill theirs ask first. The outputs are all stored already.
std::vector<Result> StoreResults(const Values& outputs, Graph& graph) {
  std::vector<Result> results(outputs.size());
  for (const bool whole : {true, false}) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value stored = outputs[i];
      if ((graph.BufferOf(stored).length == stored.length().element()) != whole) continue;
      results[i] = {graph.StoreResult(stored), stored.type(), stored.is_scalar()};
    }
  }
  return results;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Blueprint>> MakeBlueprint(const v1::Plan& plan,
                                                               std::span<const InputShape> inputs,
                                                               bool fuse) {
  const Field root("plan");
  auto blueprint = std::make_shared<Blueprint>(fuse);
  Graph& graph = blueprint->graph;
  Scope scope(graph);
  Uses uses(plan);
  for (int i = 0; i < plan.steps_size(); ++i) {
    const Field field = root.Member("steps", i);
    graph.terms().BeginStep();
    ASSIGN_OR_RETURN(const Values results,
                     LowerStep(plan.steps(i), scope, inputs, *blueprint, field));
    RETURN_IF_ERROR(graph.status());
    RETURN_IF_ERROR(NameResults(plan.steps(i), results, scope, uses, field));
    RETURN_IF_ERROR(CheckSize(graph, field));
  }

  if (plan.outputs().empty()) {
    return root.Member("outputs").Invalid("is missing; name at least one result");
  }
  Values outputs;
  for (int i = 0; i < plan.outputs_size(); ++i) {
    const Field field = root.Member("outputs", i);
    ASSIGN_OR_RETURN(const Value value, scope.Find(plan.outputs(i).array(), field.Member("array")));
    outputs.push_back(graph.Store(value));
  }
  blueprint->results = StoreResults(outputs, graph);

  DropDead(graph);
  if (fuse) MergeSiblings(graph);
  Schedule(*blueprint);
  return blueprint;
}

}  // namespace warpmill::plan
