#include "server/plan/elementwise.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/status.h"
#include "server/plan/graph.h"
#include "server/plan/promotion.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

// Whether `operand` is anything but an untyped integer that `type` cannot hold.
bool CanTake(Operand operand, Type type) {
  if (!operand.weak || !IsInteger(operand.value.type()) || !IsInteger(type)) return true;
  const uint64_t bits = operand.value.graph().terms()[operand.value.element()].payload;
  return VisitType(type, [&]<class T> {
    if constexpr (!kernels::Integer<T>) return true;
    else if (IsSigned(operand.value.type())) return std::in_range<T>(static_cast<int64_t>(bits));
    else return std::in_range<T>(bits);
  });
}

Type CommonType(Operand a, Operand b) {
  if (a.weak == b.weak) return Promote(a.value.type(), b.value.type());
  if (a.weak) std::swap(a, b);
  return PromoteWeak(a.value.type(), b.value.type());
}

Value Compare(v1::Function function, Value a, Value b) {
  switch (function) {
    case v1::EQUAL:
      return a == b;
    case v1::NOT_EQUAL:
      return a != b;
    case v1::LESS:
      return a < b;
    case v1::LESS_EQUAL:
      return a <= b;
    case v1::GREATER:
      return a > b;
    default:
      return a >= b;
  }
}

// One call, and the rules for its function's family.
class CallLowering {
 public:
  CallLowering(const v1::Call& call, std::span<Operand> arguments, const Field& field)
      : call_(call), arguments_(arguments), field_(field) {}

  absl::StatusOr<Value> Run() {
    const Rule* rule = RuleFor(call_.function());
    if (rule == nullptr) {
      return field_.Member("function")
          .Invalid(static_cast<int>(call_.function()), " is not a function that this daemon knows");
    }
    if (std::ssize(arguments_) != rule->arity) {
      return field_.Member("arguments")
          .Invalid(name(), " takes ", rule->arity, ", but got ", arguments_.size());
    }
    if (call_.type() != v1::TYPE_UNSPECIFIED && rule->lower != &CallLowering::Conversion) {
      return field_.Member("type").Invalid(name(), " takes no type; apply CAST to its arguments");
    }
    absl::InlinedVector<Value*, 3> values;
    for (Operand& argument : arguments_) values.push_back(&argument.value);
    MatchLengths(values, field_);
    return (this->*rule->lower)(rule->function);
  }

 private:
  struct Rule {
    v1::Function name;
    int arity;
    absl::StatusOr<Value> (CallLowering::*lower)(Function);
    Function function{};
  };
  // Null for a function that has none.
  static const Rule* RuleFor(v1::Function name);

  absl::StatusOr<Value> Comparison(Function /*unused*/) {
    Operand a = arguments_[0];
    Operand b = arguments_[1];
    if (const Type type = CommonType(a, b); !CanTake(a, type) || !CanTake(b, type)) {
      a.weak = b.weak = false;
    }
    const Type type = CommonType(a, b);
    if (!IsFloat(type) || IsFloat(a.value.type()) || IsFloat(b.value.type())) {
      return Compare(call_.function(), Cast(a.value, type), Cast(b.value, type));
    }
    // No type holds both a signed integer and a UINT64.
    const bool first_is_signed = IsSigned(a.value.type());
    const Value negative = (first_is_signed ? a : b).value < 0;
    Graph& graph = a.value.graph();
    return Where(
        negative,
        Compare(call_.function(), graph.Int(!first_is_signed), graph.Int(first_is_signed)),
        Compare(call_.function(), Cast(a.value, Type::kUint64), Cast(b.value, Type::kUint64)));
  }

  absl::StatusOr<Value> Arithmetic(Function function) {
    Type type = CommonType(arguments_[0], arguments_[1]);
    if (function == Function::kDivide && !IsFloat(type)) type = Type::kFloat64;
    ASSIGN_OR_RETURN(const auto pair, ConvertPair(0, type));
    if (type != Type::kBool) return Calculate(function, {pair.first, pair.second});
    if (function == Function::kSubtract) return Refuse(type, "use LOGICAL_XOR");
    return function == Function::kAdd ? pair.first | pair.second : pair.first & pair.second;
  }

  absl::StatusOr<Value> Division(Function function) {
    const Type type = AtLeastInteger(CommonType(arguments_[0], arguments_[1]));
    ASSIGN_OR_RETURN(const auto pair, ConvertPair(0, type));
    const Value result = Calculate(function, {pair.first, pair.second});
    if (IsFloat(type)) return result;
    return Check(result, Cast(pair.second, Type::kBool),
                 [&] { return field_.Say("integer division by zero"); });
  }

  absl::StatusOr<Value> Extreme(Function function) {
    ASSIGN_OR_RETURN(const auto pair, ConvertPair(0, CommonType(arguments_[0], arguments_[1])));
    return Call(function, {pair.first, pair.second});
  }

  absl::StatusOr<Value> Sign(Function function) {
    if (first().type() != Type::kBool) return Calculate(function, {first()});
    if (function == Function::kAbs) return first();
    return Refuse(Type::kBool, "use LOGICAL_NOT");
  }

  absl::StatusOr<Value> Rounding(Function function) {
    return IsFloat(first().type()) ? Calculate(function, {first()}) : first();
  }

  absl::StatusOr<Value> Transcendental(Function function) {
    return Calculate(function, {Cast(first(), FloatFor(first().type()))});
  }

  absl::StatusOr<Value> Classification(Function /*unused*/) {
    return call_.function() == v1::IS_NAN ? IsNan(first()) : IsFinite(first());
  }

  absl::StatusOr<Value> Logical(Function function) {
    const Value a = Cast(first(), Type::kBool);
    if (function == Function::kNot) return ~a;
    return Call(function, {a, Cast(arguments_[1].value, Type::kBool)});
  }

  absl::StatusOr<Value> Bitwise(Function function) {
    Type type = CommonType(arguments_.front(), arguments_.back());
    if (IsFloat(type)) return Refuse(type, "cast its arguments to one integer type");
    if (function == Function::kNot) return ~first();
    if (function == Function::kShiftLeft || function == Function::kShiftRight) {
      type = AtLeastInteger(type);
    }
    ASSIGN_OR_RETURN(const auto pair, ConvertPair(0, type));
    return Call(function, {pair.first, pair.second});
  }

  absl::StatusOr<Value> Choice(Function /*unused*/) {
    ASSIGN_OR_RETURN(const auto pair, ConvertPair(1, CommonType(arguments_[1], arguments_[2])));
    return Where(Cast(first(), Type::kBool), pair.first, pair.second);
  }

  absl::StatusOr<Value> Conversion(Function /*unused*/) {
    const Field type_field = field_.Member("type");
    ASSIGN_OR_RETURN(const Type type, type_field.Blame(FromWire(call_.type())));
    if (call_.function() == v1::CAST) return Convert({first()}, type, field_);
    if (Width(type) != Width(first().type()) || type == Type::kBool) {
      return type_field.Invalid("the bits of ", first().type(), " cannot be read as ", type);
    }
    return BitCast(first(), type);
  }

  static Type AtLeastInteger(Type type) { return type == Type::kBool ? Type::kInt8 : type; }

  absl::StatusOr<std::pair<Value, Value>> ConvertPair(int at, Type type) const {
    ASSIGN_OR_RETURN(const Value a, Convert(arguments_[at], type, field_.Member("arguments", at)));
    ASSIGN_OR_RETURN(const Value b,
                     Convert(arguments_[at + 1], type, field_.Member("arguments", at + 1)));
    return std::pair(a, b);
  }

  absl::Status Refuse(Type type, std::string_view advice) const {
    return field_.Invalid(name(), " does not apply to ", type, "; ", advice);
  }

  Value first() const { return arguments_[0].value; }
  std::string_view name() const { return v1::Function_Name(call_.function()); }

  const v1::Call& call_;
  std::span<Operand> arguments_;
  const Field& field_;
};

const CallLowering::Rule* CallLowering::RuleFor(v1::Function name) {
  static constexpr Rule kRules[] = {
      {v1::EQUAL, 2, &CallLowering::Comparison},
      {v1::NOT_EQUAL, 2, &CallLowering::Comparison},
      {v1::LESS, 2, &CallLowering::Comparison},
      {v1::LESS_EQUAL, 2, &CallLowering::Comparison},
      {v1::GREATER, 2, &CallLowering::Comparison},
      {v1::GREATER_EQUAL, 2, &CallLowering::Comparison},
      {v1::ADD, 2, &CallLowering::Arithmetic, Function::kAdd},
      {v1::SUBTRACT, 2, &CallLowering::Arithmetic, Function::kSubtract},
      {v1::MULTIPLY, 2, &CallLowering::Arithmetic, Function::kMultiply},
      {v1::DIVIDE, 2, &CallLowering::Arithmetic, Function::kDivide},
      {v1::FLOOR_DIVIDE, 2, &CallLowering::Division, Function::kFloorDivide},
      {v1::REMAINDER, 2, &CallLowering::Division, Function::kRemainder},
      {v1::MINIMUM, 2, &CallLowering::Extreme, Function::kMinimum},
      {v1::MAXIMUM, 2, &CallLowering::Extreme, Function::kMaximum},
      {v1::NEGATIVE, 1, &CallLowering::Sign, Function::kNegative},
      {v1::ABS, 1, &CallLowering::Sign, Function::kAbs},
      {v1::FLOOR, 1, &CallLowering::Rounding, Function::kFloor},
      {v1::CEIL, 1, &CallLowering::Rounding, Function::kCeil},
      {v1::SQRT, 1, &CallLowering::Transcendental, Function::kSqrt},
      {v1::EXP, 1, &CallLowering::Transcendental, Function::kExp},
      {v1::LOG, 1, &CallLowering::Transcendental, Function::kLog},
      {v1::IS_NAN, 1, &CallLowering::Classification},
      {v1::IS_FINITE, 1, &CallLowering::Classification},
      {v1::LOGICAL_AND, 2, &CallLowering::Logical, Function::kAnd},
      {v1::LOGICAL_OR, 2, &CallLowering::Logical, Function::kOr},
      {v1::LOGICAL_XOR, 2, &CallLowering::Logical, Function::kXor},
      {v1::LOGICAL_NOT, 1, &CallLowering::Logical, Function::kNot},
      {v1::BITWISE_AND, 2, &CallLowering::Bitwise, Function::kAnd},
      {v1::BITWISE_OR, 2, &CallLowering::Bitwise, Function::kOr},
      {v1::BITWISE_XOR, 2, &CallLowering::Bitwise, Function::kXor},
      {v1::BITWISE_NOT, 1, &CallLowering::Bitwise, Function::kNot},
      {v1::SHIFT_LEFT, 2, &CallLowering::Bitwise, Function::kShiftLeft},
      {v1::SHIFT_RIGHT, 2, &CallLowering::Bitwise, Function::kShiftRight},
      {v1::WHERE, 3, &CallLowering::Choice},
      {v1::CAST, 1, &CallLowering::Conversion},
      {v1::BIT_CAST, 1, &CallLowering::Conversion},
  };
  const Rule* rule = std::ranges::find(kRules, name, &Rule::name);
  return rule != std::end(kRules) ? rule : nullptr;
}

}  // namespace

absl::StatusOr<Operand> LowerConstant(Graph& graph, const v1::Constant& constant,
                                      const Field& field) {
  std::optional<Value> value;
  switch (constant.value_case()) {
    case v1::Constant::kBool:
      value = graph.Bool(constant.bool_());
      break;
    case v1::Constant::kInt:
      value = graph.Int(constant.int_());
      break;
    case v1::Constant::kUint:
      value = graph.Constant(std::in_range<int64_t>(constant.uint()) ? Type::kInt64 : Type::kUint64,
                             constant.uint());
      break;
    case v1::Constant::kFloat:
      value = graph.Real(constant.float_());
      break;
    case v1::Constant::VALUE_NOT_SET:
      return field.Invalid("has no value; set one of bool, int, uint and float");
  }
  const Operand weak{*value, true};
  if (constant.type() == v1::TYPE_UNSPECIFIED) return weak;
  ASSIGN_OR_RETURN(const Type type, field.Member("type").Blame(FromWire(constant.type())));
  ASSIGN_OR_RETURN(const Value typed, Convert(weak, type, field));
  return Operand{typed};
}

absl::StatusOr<Value> LowerCall(const v1::Call& call, std::span<Operand> arguments,
                                const Field& field) {
  return CallLowering(call, arguments, field).Run();
}

absl::StatusOr<Value> Convert(Operand operand, Type type, const Field& field) {
  const Value value = operand.value;
  if (!CanTake(operand, type)) {
    const uint64_t bits = value.graph().terms()[value.element()].payload;
    return field.Invalid(
        type, " cannot hold ",
        IsSigned(value.type()) ? absl::StrCat(static_cast<int64_t>(bits)) : absl::StrCat(bits),
        "; cast the array to a wider type");
  }
  const Value result = Cast(value, type);
  if (!IsFloat(value.type()) || !IsInteger(type)) return result;
  // What does not fit comes out as 0, which is right only for a fraction.
  const Value is_fraction = (value > -1) & (value < 1);
  return Check(result, Cast(result, Type::kBool) | is_fraction, [&] {
    return field.Say("a ", value.type(), " is NaN or outside the range of ", type);
  });
}

void MatchLengths(std::span<Value* const> values, const Field& field) {
  std::optional<Value> length;
  for (const Value* value : values) {
    if (value->is_scalar()) continue;
    if (!length) length = value->length();
    if (length->element() == value->length_term()) continue;
    length =
        Check(*length, *length == value->length(),
              [&] { return field.Say("lengths differ: one array has $0 elements, another $1"); },
              {*length, value->length()});
  }
  if (!length) return;
  for (Value* value : values) {
    if (!value->is_scalar()) *value = value->WithLength(*length);
  }
}

}  // namespace warpmill::plan
