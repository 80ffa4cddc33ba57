#include "server/plan/scope.h"

#include <algorithm>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/strings/escaping.h"
#include "base/status.h"
#include "base/wire.h"

namespace warpmill::plan {
namespace {

std::string Quote(std::string_view name) {
  const std::string_view shown = name.substr(0, Scope::kMaxNameSize);
  return absl::StrCat("\"", absl::CHexEscape(shown), shown == name ? "\"" : "...\"");
}

struct Extent {
  int nodes = 1;
  int depth = 1;
};

// The parser has bounded the recursion.
Extent Measure(const v1::Expression& expression) {
  Extent extent;
  for (const v1::Expression& argument : expression.call().arguments()) {
    const Extent part = Measure(argument);
    extent = {extent.nodes + part.nodes, std::max(extent.depth, part.depth + 1)};
  }
  return extent;
}

}  // namespace

absl::Status Scope::Define(std::string_view name, Value value, const Field& field) {
  if (name.size() > kMaxNameSize) {
    return field.Invalid(Quote(name), " has ", name.size(), " bytes; the limit is ", kMaxNameSize);
  }
  if (!values_.emplace(name, value).second) {
    return field.Invalid(Quote(name), " already names another result");
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> Scope::Find(std::string_view name, const Field& field) const {
  if (name.empty()) return field.Invalid("is missing; name the result of a step");
  const auto at = values_.find(name);
  if (at == values_.end()) return field.Invalid("no earlier step has a result named ", Quote(name));
  return at->second;
}

absl::StatusOr<Operand> Scope::Lower(const v1::Expression& expression, const Field& field) {
  const Extent extent = Measure(expression);
  if (extent.nodes > kMaxExpressionNodes || extent.depth > kMaxExpressionDepth) {
    return absl::ResourceExhaustedError(
        field.Say("has ", extent.nodes, " nodes on ", extent.depth, " levels; the limits are ",
                  kMaxExpressionNodes, " and ", kMaxExpressionDepth, ". Split it into map steps"));
  }
  nodes_ += extent.nodes;
  if (nodes_ > kMaxPlanNodes) {
    return absl::ResourceExhaustedError(
        field.Say("brings the plan's expressions past ", kMaxPlanNodes, " nodes. Split the plan"));
  }
  return LowerNode(expression, field);
}

absl::StatusOr<Operand> Scope::LowerNode(const v1::Expression& expression, const Field& field) {
  switch (expression.kind_case()) {
    case v1::Expression::kArray: {
      ASSIGN_OR_RETURN(const Value value, Find(expression.array(), field.Member("array")));
      return Operand{value};
    }
    case v1::Expression::kLength: {
      ASSIGN_OR_RETURN(const Value value, Find(expression.length(), field.Member("length")));
      return Operand{value.length()};
    }
    case v1::Expression::kConstant:
      return LowerConstant(graph_, expression.constant(), field.Member("constant"));
    case v1::Expression::kCall: {
      const Field call = field.Member("call");
      absl::InlinedVector<Operand, 3> arguments;
      for (const v1::Expression& argument : expression.call().arguments()) {
        const int index = static_cast<int>(arguments.size());
        ASSIGN_OR_RETURN(const Operand operand,
                         LowerNode(argument, call.Member("arguments", index)));
        arguments.push_back(operand);
      }
      ASSIGN_OR_RETURN(const Value value,
                       LowerCall(expression.call(), {arguments.data(), arguments.size()}, call));
      return Operand{value};
    }
    case v1::Expression::KIND_NOT_SET:
      break;
  }
  return field.Invalid("is missing; set one of array, constant, call and length");
}

}  // namespace warpmill::plan
