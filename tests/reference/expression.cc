// Element-wise functions, with NumPy 2's rules for types.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tests/reference/steps.h"

namespace warpmill::reference {
namespace {

using Wide = __int128_t;

// BOOL, integer, float.
int Rank(const Type& type) { return type == kBool ? 0 : type.is_float() ? 2 : 1; }

Type TypeOfBoth(const Value& a, const Value& b) {
  if (a.weak == b.weak) return CommonType(a.array.type, b.array.type);
  const Type& weak = (a.weak ? a : b).array.type;
  const Type& strong = (a.weak ? b : a).array.type;
  if (Rank(weak) <= Rank(strong)) return strong;
  return weak.is_float() ? kFloat64 : kInt64;
}

// The type in which a function of numbers is worked out, or none if it refuses these.
std::optional<Type> WorkingType(v1::Function function, const Type& common) {
  switch (function) {
    case v1::SUBTRACT:
    case v1::NEGATIVE:
      return common == kBool ? std::nullopt : std::optional(common);
    case v1::DIVIDE:
      return common.is_float() ? common : kFloat64;
    case v1::SQRT:
    case v1::EXP:
    case v1::LOG:
      return common.is_float() ? common : CommonType(common, kFloat16);
    case v1::BITWISE_AND:
    case v1::BITWISE_OR:
    case v1::BITWISE_XOR:
    case v1::BITWISE_NOT:
      return common.is_float() ? std::nullopt : std::optional(common);
    case v1::SHIFT_LEFT:
    case v1::SHIFT_RIGHT:
      if (common.is_float()) return std::nullopt;
      [[fallthrough]];
    case v1::FLOOR_DIVIDE:
    case v1::REMAINDER:
      return common == kBool ? kInt8 : common;
    default:
      return common;
  }
}

// Of the functions that give BOOL; none for any other.
std::optional<bool> Test(v1::Function function, Real a, Real b) {
  // clang-format off
  switch (function) {
    case v1::EQUAL:         return a == b;
    case v1::NOT_EQUAL:     return a != b;
    case v1::LESS:          return a < b;
    case v1::LESS_EQUAL:    return a <= b;
    case v1::GREATER:       return a > b;
    case v1::GREATER_EQUAL: return a >= b;
    case v1::IS_NAN:        return std::isnan(a);
    case v1::IS_FINITE:     return std::isfinite(a);
    case v1::LOGICAL_AND:   return a != 0 && b != 0;
    case v1::LOGICAL_OR:    return a != 0 || b != 0;
    case v1::LOGICAL_XOR:   return (a != 0) != (b != 0);
    case v1::LOGICAL_NOT:   return a == 0;
    default:                return std::nullopt;
  }
  // clang-format on
}

Wide FloorQuotient(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

// The low bits are those of the result.
Wide OfIntegers(v1::Function function, const Type& type, Wide a, Wide b) {
  const int count = b < 0 || b > type.bits() ? type.bits() : static_cast<int>(b);
  // clang-format off
  switch (function) {
    case v1::ADD:          return a + b;
    case v1::SUBTRACT:     return a - b;
    case v1::MULTIPLY:     return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case v1::FLOOR_DIVIDE: return b == 0 ? 0 : FloorQuotient(a, b);
    case v1::REMAINDER:    return b == 0 ? 0 : a - b * FloorQuotient(a, b);
    case v1::MINIMUM:      return std::min(a, b);
    case v1::MAXIMUM:      return std::max(a, b);
    case v1::NEGATIVE:     return -a;
    case v1::ABS:          return a < 0 ? -a : a;
    case v1::BITWISE_AND:  return a & b;
    case v1::BITWISE_OR:   return a | b;
    case v1::BITWISE_XOR:  return a ^ b;
    case v1::BITWISE_NOT:  return type == kBool ? 1 - a : ~a;
    case v1::SHIFT_LEFT:   return a << count;
    case v1::SHIFT_RIGHT:  return a >> count;
    default:               return a;  // FLOOR and CEIL.
  }
  // clang-format on
}

// Python's divmod, with IEEE's answers for a divisor of zero.
template <class Float>
std::pair<Float, Float> DivMod(Float a, Float b) {
  Float rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  Float quotient = (a - rest) / b;
  if (rest == 0) {
    rest = std::copysign(Float{0}, b);
  } else if ((rest < 0) != (b < 0)) {
    rest += b;
    quotient -= 1;
  }
  if (quotient == 0) return {std::copysign(Float{0}, a / b), rest};
  const Float whole = std::floor(quotient);
  return {quotient - whole > Float{0.5} ? whole + 1 : whole, rest};
}

// NumPy works out the 16-bit floats as FLOAT32, and rounds again.
template <class Float>
Real OfFloats(v1::Function function, Float a, Float b) {
  // clang-format off
  switch (function) {
    case v1::ADD:          return a + b;
    case v1::SUBTRACT:     return a - b;
    case v1::MULTIPLY:     return a * b;
    case v1::DIVIDE:       return a / b;
    case v1::FLOOR_DIVIDE: return DivMod(a, b).first;
    case v1::REMAINDER:    return DivMod(a, b).second;
    case v1::MINIMUM:      return std::isnan(b) || b < a ? b : a;
    case v1::MAXIMUM:      return std::isnan(b) || b > a ? b : a;
    case v1::NEGATIVE:     return -a;
    case v1::ABS:          return std::fabs(a);
    case v1::FLOOR:        return std::floor(a);
    case v1::CEIL:         return std::ceil(a);
    case v1::SQRT:         return std::sqrt(a);
    case v1::EXP:          return std::exp(Real{a});
    default:               return std::log(Real{a});
  }
  // clang-format on
}

uint64_t Calculate(v1::Function function, const Type& type, Real a, Real b) {
  if (type == kFloat64) return Encode(type, OfFloats<double>(function, a, b));
  if (type.is_float()) return Encode(type, OfFloats<float>(function, a, b));
  const Wide result = OfIntegers(function, type, static_cast<Wide>(a), static_cast<Wide>(b));
  return type == kBool ? result != 0 : static_cast<uint64_t>(result) & type.mask();
}

// Lets each element be two units in the last place off, unless its argument is one for which IEEE
// 754 fixes the result.
void AllowTwoUlps(const Array& arguments, Answer& answer) {
  const Type& type = arguments.type;
  const uint64_t infinity = Encode(type, kInfinity);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!std::isfinite(arguments[i]) || arguments[i] == 0 || std::isnan(answer.array[i])) continue;
    const uint64_t sign = answer.up_to[i] & type.top_bit();
    const uint64_t magnitude = answer.up_to[i] ^ sign;
    answer.array.bits[i] = sign | (std::max<uint64_t>(magnitude, 2) - 2);
    answer.up_to[i] = sign | std::min(magnitude + 2, infinity);
    if (sign != 0) std::swap(answer.array.bits[i], answer.up_to[i]);
  }
}

std::vector<Array> ConvertAll(Scope& scope, Values values, const std::optional<Type>& type) {
  for (Value& value : values) {
    if (type) value.array = scope.Convert(value, *type);
  }
  return scope.Broadcast(values);
}

Answer Predicate(Scope& scope, v1::Function function, const Values& arguments) {
  std::optional<Type> type;
  if (function <= v1::GREATER_EQUAL &&
      ComparedAs(arguments[0].array.type, arguments[1].array.type)) {
    type = TypeOfBoth(arguments[0], arguments[1]);
  }
  const std::vector<Array> arrays = ConvertAll(scope, arguments, type);
  Array result{kBool};
  for (size_t i = 0; i < arrays[0].size(); ++i) {
    result.bits.push_back(*Test(function, arrays.front()[i], arrays.back()[i]) ? 1 : 0);
  }
  return result;
}

Answer Arithmetic(Scope& scope, v1::Function function, const Values& arguments) {
  const std::optional<Type> allowed =
      WorkingType(function, TypeOfBoth(arguments.front(), arguments.back()));
  scope.Require(allowed.has_value(), "a function that is not for this type");
  const Type type = allowed.value_or(kFloat64);
  const std::vector<Array> arrays = ConvertAll(scope, arguments, type);
  const bool divides =
      !type.is_float() && (function == v1::FLOOR_DIVIDE || function == v1::REMAINDER);
  Array result{type};
  for (size_t i = 0; i < arrays[0].size(); ++i) {
    scope.Require(!divides || arrays[1][i] != 0, "a division by zero");
    result.bits.push_back(Calculate(function, type, arrays.front()[i], arrays.back()[i]));
  }
  Answer answer = Answer::Computed(std::move(result));
  if (function == v1::EXP || function == v1::LOG) AllowTwoUlps(arrays[0], answer);
  return answer;
}

Answer Where(Scope& scope, Values arguments) {
  const Type type = TypeOfBoth(arguments[1], arguments[2]);
  for (const int i : {1, 2}) arguments[i].array = scope.Convert(arguments[i], type);
  const std::vector<Array> arrays = scope.Broadcast(arguments);
  Array result{type};
  for (size_t i = 0; i < arrays[0].size(); ++i) {
    result.bits.push_back(arrays[arrays[0][i] != 0 ? 1 : 2].bits[i]);
  }
  return Answer::Computed(std::move(result));
}

Answer BitCast(Scope& scope, const Array& array, const Type& type) {
  scope.Require(array.type.width == type.width && array.type != kBool && type != kBool,
                "a bit cast between types that do not match");
  return Array{type, array.bits};
}

Answer AnswerTo(Scope& scope, const v1::Call& call, const Values& arguments) {
  if (call.function() == v1::WHERE) return Where(scope, arguments);
  if (call.function() == v1::BIT_CAST) {
    return BitCast(scope, arguments[0].array, FromWire(call.type()));
  }
  if (call.function() == v1::CAST) {
    return Answer::Computed(scope.Convert(arguments[0].array, FromWire(call.type())));
  }
  if (Test(call.function(), 0, 0).has_value()) return Predicate(scope, call.function(), arguments);
  return Arithmetic(scope, call.function(), arguments);
}

Array Literal(const v1::Constant& constant) {
  if (constant.has_bool_()) return Array::Of(kBool, {constant.bool_() ? 1.0 : 0.0});
  if (constant.has_int_()) return Indices({constant.int_()});
  if (constant.has_uint())
    return {constant.uint() > Highest(kInt64) ? kUint64 : kInt64, {constant.uint()}};
  return {kFloat64, {std::bit_cast<uint64_t>(constant.float_())}};
}

}  // namespace

std::optional<Type> ComparedAs(const Type& a, const Type& b) {
  if (!a.is_float() && !b.is_float()) return std::nullopt;
  return CommonType(a, b);
}

Value Apply(Scope& scope, const v1::Call& call, const Values& arguments) {
  return {AnswerTo(scope, call, arguments), std::ranges::all_of(arguments, &Value::scalar)};
}

Value Evaluate(Scope& scope, const v1::Constant& constant) {
  Value value(Answer::Computed(Literal(constant)), true);
  value.weak = !constant.has_bool_();
  if (constant.type() == v1::TYPE_UNSPECIFIED) return value;
  return {Answer::Computed(scope.Convert(value, FromWire(constant.type()))), true};
}

}  // namespace warpmill::reference
