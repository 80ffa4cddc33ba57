#include "warpmill/array.h"

#include <optional>
#include <utility>
#include <vector>

#include "clients/cpp/graph.h"

namespace warpmill {
namespace {

using internal::Graph;

Array AddInput(Type type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner,
               bool scalar) {
  return Graph::Add(
      internal::Input{type, bytes.size() / Width(type), scalar, bytes, std::move(owner)});
}

Array Call(v1::Function function, std::vector<Array> arguments, std::optional<Type> type = {}) {
  return Graph::Add(internal::Call{function, type}, std::move(arguments));
}

}  // namespace

Array::Array(const AnyBuffer& buffer)
    : Array(AddInput(buffer.type(), buffer.bytes(), buffer.owner(), buffer.scalar())) {}

Array::Array(Type type, std::span<const std::byte> elements, std::shared_ptr<const void> owner)
    : Array(AddInput(type, elements, std::move(owner), false)) {}

Array Array::Scalar(Type type, std::span<const std::byte> element) {
  const auto copy = std::make_shared<std::vector<std::byte>>(element.begin(), element.end());
  return AddInput(type, *copy, copy, true);
}

Array Array::FromLiteral(Literal literal, std::optional<Type> type) {
  v1::Constant constant;
  constant.set_type(internal::ToWire(type));
  if (const auto* value = std::get_if<bool>(&literal)) constant.set_bool_(*value);
  if (const auto* value = std::get_if<int64_t>(&literal)) constant.set_int_(*value);
  if (const auto* value = std::get_if<uint64_t>(&literal)) constant.set_uint(*value);
  if (const auto* value = std::get_if<double>(&literal)) constant.set_float_(*value);
  return Graph::Add(std::move(constant));
}

Type Resident::type() const { return Graph::input(*this).type; }
size_t Resident::size() const { return Graph::input(*this).length; }

Array operator==(const Array& a, const Array& b) { return Call(v1::EQUAL, {a, b}); }
Array operator!=(const Array& a, const Array& b) { return Call(v1::NOT_EQUAL, {a, b}); }
Array operator<(const Array& a, const Array& b) { return Call(v1::LESS, {a, b}); }
Array operator<=(const Array& a, const Array& b) { return Call(v1::LESS_EQUAL, {a, b}); }
Array operator>(const Array& a, const Array& b) { return Call(v1::GREATER, {a, b}); }
Array operator>=(const Array& a, const Array& b) { return Call(v1::GREATER_EQUAL, {a, b}); }
Array operator+(const Array& a, const Array& b) { return Call(v1::ADD, {a, b}); }
Array operator-(const Array& a, const Array& b) { return Call(v1::SUBTRACT, {a, b}); }
Array operator*(const Array& a, const Array& b) { return Call(v1::MULTIPLY, {a, b}); }
Array operator/(const Array& a, const Array& b) { return Call(v1::DIVIDE, {a, b}); }
Array operator%(const Array& a, const Array& b) { return Call(v1::REMAINDER, {a, b}); }
Array operator&&(const Array& a, const Array& b) { return Call(v1::LOGICAL_AND, {a, b}); }
Array operator||(const Array& a, const Array& b) { return Call(v1::LOGICAL_OR, {a, b}); }
Array operator&(const Array& a, const Array& b) { return Call(v1::BITWISE_AND, {a, b}); }
Array operator|(const Array& a, const Array& b) { return Call(v1::BITWISE_OR, {a, b}); }
Array operator^(const Array& a, const Array& b) { return Call(v1::BITWISE_XOR, {a, b}); }
Array operator<<(const Array& a, const Array& b) { return Call(v1::SHIFT_LEFT, {a, b}); }
Array operator>>(const Array& a, const Array& b) { return Call(v1::SHIFT_RIGHT, {a, b}); }
Array Array::operator-() const { return Call(v1::NEGATIVE, {*this}); }
Array Array::operator!() const { return Call(v1::LOGICAL_NOT, {*this}); }
Array Array::operator~() const { return Call(v1::BITWISE_NOT, {*this}); }

Array FloorDivide(const Array& a, const Array& b) { return Call(v1::FLOOR_DIVIDE, {a, b}); }
Array Minimum(const Array& a, const Array& b) { return Call(v1::MINIMUM, {a, b}); }
Array Maximum(const Array& a, const Array& b) { return Call(v1::MAXIMUM, {a, b}); }
Array LogicalXor(const Array& a, const Array& b) { return Call(v1::LOGICAL_XOR, {a, b}); }
Array Abs(const Array& a) { return Call(v1::ABS, {a}); }
Array Floor(const Array& a) { return Call(v1::FLOOR, {a}); }
Array Ceil(const Array& a) { return Call(v1::CEIL, {a}); }
Array Sqrt(const Array& a) { return Call(v1::SQRT, {a}); }
Array Exp(const Array& a) { return Call(v1::EXP, {a}); }
Array Log(const Array& a) { return Call(v1::LOG, {a}); }
Array IsNan(const Array& a) { return Call(v1::IS_NAN, {a}); }
Array IsFinite(const Array& a) { return Call(v1::IS_FINITE, {a}); }
Array Cast(const Array& a, Type type) { return Call(v1::CAST, {a}, type); }
Array BitCast(const Array& a, Type type) { return Call(v1::BIT_CAST, {a}, type); }

Array Where(const Array& condition, const Array& if_true, const Array& if_false) {
  return Call(v1::WHERE, {condition, if_true, if_false});
}

}  // namespace warpmill
