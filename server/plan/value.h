// Arrays and scalars while a plan is being lowered. They are lazy: arithmetic on them only builds
// terms, which end up fused into the primitives that consume them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/plan/terms.h"

namespace warpmill::plan {

class Graph;

class Value {
 public:
  // A scalar has no length.
  Value(Graph& graph, TermId element, TermId length = kNoTerm)
      : graph_(&graph), element_(element), length_(length) {}

  Graph& graph() const { return *graph_; }
  TermId element() const { return element_; }
  TermId length_term() const { return length_; }
  bool is_scalar() const { return length_ == kNoTerm; }
  Type type() const;
  const Terms::Traits& traits() const;
  // The bits of its element, if they are known while planning.
  std::optional<uint64_t> known() const;

  // An INT64 on the host; 1 for a scalar.
  Value length() const;
  // The same elements as an array of this length, which for an array is no more than its own.
  Value WithLength(Value length) const;
  // `number` as a scalar of this value's type.
  Value Like(int64_t number) const;

 private:
  Graph* graph_;
  TermId element_;
  TermId length_;
};

// Here types must already agree, and so must the lengths of the arrays; elementwise.h has the rules
// that users see.
Value ApplyTerm(Term term, std::initializer_list<Value> arguments);
Value Call(Function function, std::initializer_list<Value> arguments);
// A call on one or two arguments that takes 16-bit floats through FLOAT32.
Value Calculate(Function function, std::initializer_list<Value> arguments);
Value Cast(Value value, Type type);
Value BitCast(Value value, Type type);

// `value`, and an error wherever it is computed and `condition` is false. If the host can tell, the
// message may quote two INT64s as $0 and $1.
Value Check(Value value, Value condition, absl::FunctionRef<std::string()> message,
            std::initializer_list<Value> quoted = {});

#define WARPMILL_OPERATOR(op, ...)                                   \
  inline Value operator op(Value a, Value b) { return __VA_ARGS__; } \
  inline Value operator op(Value a, int64_t b) { return a op a.Like(b); }
WARPMILL_OPERATOR(+, Call(Function::kAdd, {a, b}))
WARPMILL_OPERATOR(-, Call(Function::kSubtract, {a, b}))
WARPMILL_OPERATOR(*, Call(Function::kMultiply, {a, b}))
WARPMILL_OPERATOR(/, Call(IsFloat(a.type()) ? Function::kDivide : Function::kFloorDivide, {a, b}))
WARPMILL_OPERATOR(%, Call(Function::kRemainder, {a, b}))
WARPMILL_OPERATOR(<<, Call(Function::kShiftLeft, {a, b}))
WARPMILL_OPERATOR(>>, Call(Function::kShiftRight, {a, b}))
WARPMILL_OPERATOR(==, Call(Function::kEqual, {a, b}))
WARPMILL_OPERATOR(!=, Call(Function::kNotEqual, {a, b}))
WARPMILL_OPERATOR(<, Call(Function::kLess, {a, b}))
WARPMILL_OPERATOR(<=, Call(Function::kLessEqual, {a, b}))
WARPMILL_OPERATOR(>, Call(Function::kLess, {b, a}))
WARPMILL_OPERATOR(>=, Call(Function::kLessEqual, {b, a}))
WARPMILL_OPERATOR(&, Call(Function::kAnd, {a, b}))
WARPMILL_OPERATOR(|, Call(Function::kOr, {a, b}))
#undef WARPMILL_OPERATOR

inline Value operator~(Value a) { return Call(Function::kNot, {a}); }
inline Value Minimum(Value a, Value b) { return Call(Function::kMinimum, {a, b}); }
inline Value Maximum(Value a, Value b) { return Call(Function::kMaximum, {a, b}); }
inline Value Floor(Value a) { return Call(Function::kFloor, {a}); }
inline Value IsNan(Value a) { return Call(Function::kNotEqual, {a, a}); }
inline Value Where(Value condition, Value a, Value b) {
  return Call(Function::kWhere, {condition, a, b});
}

// Only a finite number leaves a number when subtracted from itself.
inline Value IsFinite(Value a) {
  return IsFloat(a.type()) ? ~IsNan(Calculate(Function::kSubtract, {a, a})) : a == a;
}

}  // namespace warpmill::plan
