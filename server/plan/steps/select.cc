#include "base/status.h"
#include "server/plan/steps/steps.h"

namespace warpmill::plan {

Results Lower(const v1::Select& select, const StepContext& context) {
  if (select.values().empty()) {
    return context.field.Member("values").Invalid("is missing; name at least one array");
  }
  ASSIGN_OR_RETURN(std::vector<Value> values, context.FindAll("values", select.values()));
  const Field where_field = context.field.Member("where");
  ASSIGN_OR_RETURN(Operand where, context.scope.Lower(select.where(), where_field));
  if (where.value.type() != Type::kBool) {
    return where_field.Invalid("is ", where.value.type(), ", but must be BOOL; compare it with 0");
  }
  std::vector<Value*> all;
  for (Value& value : values) all.push_back(&value);
  all.push_back(&where.value);
  context.Broadcast(all);

  for (Value& value : values) value = context.graph().Select(value, where.value);
  return values;
}

}  // namespace warpmill::plan
