#include "server/plan/steps/steps.h"

#include <algorithm>

#include "base/status.h"

namespace warpmill::plan {

absl::StatusOr<std::vector<Value>> StepContext::FindAll(
    std::string_view member, const google::protobuf::RepeatedPtrField<std::string>& names) const {
  constexpr int kMaxArrays = 64;
  if (names.size() > kMaxArrays) {
    return absl::ResourceExhaustedError(
        field.Member(member).Say("has ", names.size(), " arrays; the limit is ", kMaxArrays));
  }
  std::vector<Value> values;
  for (int i = 0; i < names.size(); ++i) {
    ASSIGN_OR_RETURN(const Value value, scope.Find(names[i], field.Member(member, i)));
    values.push_back(value);
  }
  return values;
}

void StepContext::Broadcast(std::vector<Value*> values) const {
  MatchLengths(values, field);
  const auto array = std::ranges::find_if_not(values, &Value::is_scalar);
  const Value length = array == values.end() ? graph().Int(1) : (*array)->length();
  for (Value* value : values) *value = value->WithLength(length);
}

}  // namespace warpmill::plan
