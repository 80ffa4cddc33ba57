// Reduce, Scan and AdjacentDifference.

#include "base/status.h"
#include "server/plan/steps/reduction.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {

Results Lower(const v1::Reduce& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Value array, context.Find("array", step.array()));
  ASSIGN_OR_RETURN(const Reduction reduction, Reduction::Of(step, array.type(), context));
  ASSIGN_OR_RETURN(const std::optional<Segments> segments, Segments::Of(step, array, context));
  if (segments) {
    ASSIGN_OR_RETURN(const Folded each, reduction.Reduce(array, &*segments, context.field()));
    if (!reduction.gives_index()) return Values{each.element};
    return Values{Where(*each.index < 0, *each.index, *each.index - segments->starts()),
                  each.element};
  }

  const bool needs_element = reduction.is_extreme() && !reduction.initial();
  const auto require = [&](Value value, Value condition, std::string_view what) {
    return Check(value, condition, [&] {
      return context.field().Say(v1::Operator_Name(step.operator_()), " of ", what,
                                 " needs an initial value");
    });
  };
  if (needs_element) {
    array = array.WithLength(require(array.length(), array.length() > 0, "an empty array"));
  }
  ASSIGN_OR_RETURN(const Folded all, reduction.Reduce(array, nullptr, context.field()));
  if (!reduction.gives_index()) return Values{all.element};
  Values results = {*all.index, all.element};
  if (needs_element && reduction.skips_nan()) {
    for (Value& result : results) result = require(result, *all.index >= 0, "nothing but NaNs");
  }
  return results;
}

Results Lower(const v1::Scan& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Value array, context.Find("array", step.array()));
  ASSIGN_OR_RETURN(const Reduction reduction, Reduction::Of(step, array.type(), context));
  ASSIGN_OR_RETURN(const std::optional<Segments> segments, Segments::Of(step, array, context));
  std::optional<Value> restarts;
  if (segments) restarts = step.reverse() ? segments->Tails() : segments->heads();
  ASSIGN_OR_RETURN(const Value scanned, reduction.Scan(array, step.exclusive(), step.reverse(),
                                                       restarts, context.field()));
  return Values{scanned};
}

Results Lower(const v1::AdjacentDifference& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Value array, context.FindArray("array", step.array()));
  array = Reusable(array);
  const Value before = Neighbour(array, -1);
  const Value difference = array.type() == Type::kBool
                               ? array != before
                               : Calculate(Function::kSubtract, {array, before});
  return Values{Where(IsFirst(array), array, difference)};
}

}  // namespace warpmill::plan
