// Validates each kind of step and lowers it to primitives.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/plan/field.h"
#include "server/plan/scope.h"
#include "server/plan/value.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::plan {

// What the lowering of one step sees.
struct StepContext {
  Scope& scope;
  const Field& field;  // The step's kind, such as `plan.steps[3].sort`.
  const v1::Step& step;

  Graph& graph() const { return scope.graph(); }

  // Whether the step gives this result a name.
  bool Wants(int result) const {
    return result < step.results_size() && !step.results(result).empty();
  }

  // The value that a member of the step names.
  absl::StatusOr<Value> Find(std::string_view member, std::string_view name) const {
    return scope.Find(name, field.Member(member));
  }
  absl::StatusOr<std::vector<Value>> FindAll(
      std::string_view member, const google::protobuf::RepeatedPtrField<std::string>& names) const;

  // Makes arrays of one length out of the values, which is an error unless the arrays among them
  // have it already. If all are scalars, it is 1.
  void Broadcast(std::vector<Value*> values) const;
};

// In the order that the protocol lists them.
using Results = absl::StatusOr<std::vector<Value>>;

Results Lower(const v1::Sort& sort, const StepContext& context);
Results Lower(const v1::Reduce& reduce, const StepContext& context);
Results Lower(const v1::Scan& scan, const StepContext& context);
Results Lower(const v1::Select& select, const StepContext& context);

}  // namespace warpmill::plan
