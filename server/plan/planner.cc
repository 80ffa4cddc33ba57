#include "server/plan/planner.h"

#include <memory>
#include <utility>

#include "base/status.h"
#include "server/plan/parts.h"
#include "server/plan/passes.h"
#include "server/plan/places.h"
#include "server/plan/scope.h"
#include "server/plan/steps/steps.h"
#include "server/plan/uses.h"

namespace warpmill::plan {
namespace {

Results LowerStep(const v1::Step& step, Scope& scope, Catalog& catalog, const Field& field) {
  switch (step.kind_case()) {
    case v1::Step::kInput: {
      ASSIGN_OR_RETURN(const Value input,
                       LowerInput(step.input(), scope.graph(), catalog, field.Member("input")));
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

absl::Status AddStep(const v1::Step& step, Scope& scope, Catalog& catalog, Uses& uses,
                     const Field& field) {
  Graph& graph = scope.graph();
  graph.terms().BeginStep();
  ASSIGN_OR_RETURN(const std::vector<Value> results, LowerStep(step, scope, catalog, field));
  RETURN_IF_ERROR(graph.status());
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
  return CheckSize(graph, field);
}

}  // namespace

absl::StatusOr<Program> MakeProgram(const v1::RunRequest& request, Catalog& catalog) {
  const Field plan("plan");
  const auto& steps = request.plan().steps();
  if (steps.size() > kMaxSteps) {
    return absl::ResourceExhaustedError(plan.Member("steps").Say(
        "has ", steps.size(), " steps; the limit is ", kMaxSteps, ". Split the plan"));
  }
  auto parts = std::make_unique<Program::Parts>(/*fuse=*/!request.unfused());
  Graph& graph = parts->graph;
  Scope scope(graph);
  Uses uses(request.plan());
  for (int i = 0; i < steps.size(); ++i) {
    RETURN_IF_ERROR(AddStep(steps[i], scope, catalog, uses, plan.Member("steps", i)));
  }
  ASSIGN_OR_RETURN(parts->outputs, LowerOutputs(request, scope, catalog));

  DropDead(graph);
  if (graph.fuse()) MergeSiblings(graph);
  Schedule(*parts);
  return Program(std::move(parts));
}

}  // namespace warpmill::plan
