#include <variant>

#include "tests/reference/operations.h"

namespace warpmill::reference {
namespace {

bool Holds(Real a, Comparison comparison, Real b) {
  switch (comparison) {
    case Comparison::kEqual:
      return a == b;
    case Comparison::kNotEqual:
      return a != b;
    case Comparison::kLess:
      return a < b;
    case Comparison::kLessEqual:
      return a <= b;
    case Comparison::kGreater:
      return a > b;
    case Comparison::kGreaterEqual:
      return a >= b;
  }
  return false;
}

}  // namespace

Array Compare(const Array& array, Comparison comparison, Constant constant) {
  Real bound = std::visit([](auto number) -> Real { return number; }, constant);
  if (array.type.is_float()) bound = Decode(array.type, Encode(array.type, bound));
  const bool as_float64 = std::holds_alternative<double>(constant);
  Array mask{kBool};
  for (size_t i = 0; i < array.size(); ++i) {
    const Real element = as_float64 ? static_cast<double>(array[i]) : array[i];
    mask.bits.push_back(Holds(element, comparison, bound) ? 1 : 0);
  }
  return mask;
}

Array Select(const Array& values, const Array& mask) {
  Array selected{values.type};
  for (size_t i = 0; i < values.size(); ++i) {
    if (mask.bits[i] != 0) selected.bits.push_back(values.Normal(i));
  }
  return selected;
}

}  // namespace warpmill::reference
