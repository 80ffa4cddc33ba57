#include "server/plan/value.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "server/plan/fusion.h"
#include "server/plan/graph.h"

namespace warpmill::plan {
namespace {

using Values = absl::InlinedVector<Value, 3>;

// The value of the term that `make` builds over the arguments, which are stored first wherever
// fusing them would hide an error or grow the formula too far.
Value Combine(Values arguments, absl::FunctionRef<TermId(const Values&)> make) {
  Graph& graph = arguments[0].graph();
  const auto array = std::ranges::find_if_not(arguments, &Value::is_scalar);
  const TermId length = array == arguments.end() ? kNoTerm : array->length_term();
  for (Value& argument : arguments) {
    // An array that turned out empty would never compute the scalar.
    if (length != kNoTerm && argument.is_scalar() && argument.traits().checks) {
      argument = graph.Store(argument);
    }
  }
  while (true) {
    const TermId element = make(arguments);
    if (Fits(graph.terms(), element)) return {graph, element, length};
    graph.StoreHeaviest({arguments.data(), arguments.size()});
  }
}

Type ResultType(Function function, Type argument) {
  switch (function) {
    case Function::kEqual:
    case Function::kNotEqual:
    case Function::kLess:
    case Function::kLessEqual:
      return Type::kBool;
    case Function::kAscending:
    case Function::kDescending:
    case Function::kTiedAscending:
    case Function::kTiedDescending:
      return UnsignedOfWidth(Width(argument));
    default:
      return argument;
  }
}

}  // namespace

Type Value::type() const { return graph_->terms()[element_].type; }

const Terms::Traits& Value::traits() const { return graph_->terms().traits(element_); }

std::optional<uint64_t> Value::known() const { return graph_->terms().Known(element_); }

Value Value::length() const { return is_scalar() ? graph_->Int(1) : Value(*graph_, length_); }

Value Value::WithLength(Value length) const {
  const bool must_store = is_scalar() && traits().checks;
  return {*graph_, must_store ? graph_->Store(*this).element_ : element_, length.element_};
}

Value Value::Like(int64_t number) const { return Cast(graph_->Int(number), type()); }

Value ApplyTerm(Term term, std::initializer_list<Value> arguments) {
  return Combine(arguments, [&](const Values& values) {
    std::ranges::transform(values, term.arguments.begin(), &Value::element);
    return values[0].graph().terms().Add(term);
  });
}

Value Calculate(Function function, std::initializer_list<Value> arguments) {
  const Value a = *arguments.begin();
  const Value b = *std::rbegin(arguments);
  const Type wide = IsFloat(a.type()) && Width(a.type()) == 2 ? Type::kFloat32 : a.type();
  return Cast(arguments.size() == 1 ? Call(function, {Cast(a, wide)})
                                    : Call(function, {Cast(a, wide), Cast(b, wide)}),
              a.type());
}

Value Call(Function function, std::initializer_list<Value> arguments) {
  const Type type = ResultType(function, std::rbegin(arguments)->type());
  return ApplyTerm({.kind = Node::Kind::kCall, .type = type, .function = function}, arguments);
}

Value Cast(Value value, Type type) {
  if (value.type() == type) return value;
  return ApplyTerm({.kind = Node::Kind::kCast, .type = type}, {value});
}

Value BitCast(Value value, Type type) {
  return ApplyTerm({.kind = Node::Kind::kBitCast, .type = type}, {value});
}

Value Check(Value value, Value condition, absl::FunctionRef<std::string()> message,
            std::initializer_list<Value> quoted) {
  Graph& graph = value.graph();
  // The host can tell without looking at an element, but an empty array has none to be wrong.
  const Value array = value.is_scalar() ? condition : value;
  if (!array.is_scalar() && value.traits().on_host && condition.traits().on_host) {
    condition = condition | (array.length() == 0);
  }
  const Value checked = Combine({value, condition}, [&](const Values& values) {
    return graph.terms().AddCheck(values[0].element(), values[1].element(), [&] {
      Alarm alarm{.message = message()};
      std::ranges::transform(quoted, alarm.quoted.begin(), &Value::element);
      return alarm;
    });
  });
  if (checked.is_scalar() && condition.known() == 0) {
    graph.Fail(checked.element());
  }
  return checked;
}

}  // namespace warpmill::plan
