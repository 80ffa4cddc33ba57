#include "server/plan/steps/context.h"

#include <algorithm>
#include <limits>

#include "base/status.h"
#include "server/plan/views.h"

namespace warpmill::plan {

bool StepContext::Wants(size_t result) const {
  return result < static_cast<size_t>(results_.size()) &&
         !results_[static_cast<int>(result)].empty();
}

absl::StatusOr<Value> StepContext::Find(std::string_view member, std::string_view name) const {
  return scope_.Find(name, field_.Member(member));
}

absl::StatusOr<Value> StepContext::FindArray(std::string_view member, std::string_view name) const {
  ASSIGN_OR_RETURN(const Value value, Find(member, name));
  return AsArray(value);
}

absl::Status StepContext::CheckListed(std::string_view member, int size, int at_least) const {
  if (size < at_least) return field_.Member(member).Invalid("is missing; give at least one");
  if (size <= kMaxListed) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      field_.Member(member).Say("has ", size, " entries; the limit is ", kMaxListed));
}

Results StepContext::FindAll(std::string_view member, const Names& names) const {
  RETURN_IF_ERROR(CheckListed(member, names.size(), 0));
  Values values;
  for (int i = 0; i < names.size(); ++i) {
    ASSIGN_OR_RETURN(const Value value, scope_.Find(names[i], field_.Member(member, i)));
    values.push_back(value);
  }
  return values;
}

Results StepContext::FindSome(std::string_view member, const Names& names) const {
  RETURN_IF_ERROR(CheckListed(member, names.size(), 1));
  return FindAll(member, names);
}

absl::StatusOr<Operand> StepContext::Lower(std::string_view member,
                                           const v1::Expression& expression) const {
  return scope_.Lower(expression, field_.Member(member));
}

absl::StatusOr<Operand> StepContext::Scalar(std::string_view member,
                                            const v1::Expression& expression) const {
  ASSIGN_OR_RETURN(const Operand operand, Lower(member, expression));
  if (operand.value.is_scalar()) return operand;
  return field_.Member(member).Invalid("is an array, but must be a scalar");
}

absl::StatusOr<Value> StepContext::Scalar(std::string_view member, const v1::Expression& expression,
                                          Type type) const {
  ASSIGN_OR_RETURN(const Operand operand, Scalar(member, expression));
  return Convert(operand, type, field_.Member(member));
}

absl::StatusOr<Value> StepContext::Integer(std::string_view member,
                                           const v1::Expression& expression) const {
  ASSIGN_OR_RETURN(const Operand operand, Scalar(member, expression));
  ASSIGN_OR_RETURN(const Value integer, AsInt64(member, operand.value));
  return graph().OnHost(integer);
}

absl::StatusOr<Value> StepContext::AtLeast(int64_t least, std::string_view member,
                                           const v1::Expression& expression) const {
  ASSIGN_OR_RETURN(const Value integer, Integer(member, expression));
  return Require(integer, integer >= least, member, "is $0, but must be at least $1",
                 {integer, graph().Int(least)});
}

absl::StatusOr<Value> StepContext::AsInt64(std::string_view member, Value integers) const {
  if (!IsInteger(integers.type())) {
    return field_.Member(member).Invalid("is ", integers.type(),
                                         ", but must be of an integer type");
  }
  const Value wide = Cast(integers, Type::kInt64);
  if (integers.type() != Type::kUint64) return wide;
  return Where(wide < 0, graph().Int(std::numeric_limits<int64_t>::max()), wide);
}

Value StepContext::Require(Value value, Value condition, std::string_view member,
                           std::string_view complaint, std::initializer_list<Value> quoted) const {
  return Check(value, condition, [&] { return field_.Member(member).Say(complaint); }, quoted);
}

Value StepContext::MadeUpLength(Value length) const {
  const Value told = graph().OnHost(length);
  return Check(told, (told >= 0) & (told <= kMaxMadeUp),
               [&] { return field_.Say("would give $0 elements; the limit is ", kMaxMadeUp); },
               {told});
}

void StepContext::Collect(Values& values, std::vector<Value*>& all) {
  for (Value& value : values) all.push_back(&value);
}

void StepContext::BroadcastAll(std::span<Value* const> values) const {
  MatchLengths(values, field_);
  const auto array = std::ranges::find_if_not(values, &Value::is_scalar);
  const Value length = array == values.end() ? graph().Int(1) : (*array)->length();
  for (Value* value : values) *value = value->WithLength(length);
}

Values Join(std::initializer_list<Values> lists) {
  Values joined;
  for (const Values& list : lists) joined.insert(joined.end(), list.begin(), list.end());
  return joined;
}

}  // namespace warpmill::plan
