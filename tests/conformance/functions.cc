#include "tests/conformance/functions.h"

#include <cmath>
#include <cstdint>
#include <limits>

namespace warpmill::conformance {

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PREFIX(op) Unary{#op, [](const Array& a) { return op a; }}
#define INFIX(op, ...) \
  Binary{#op, [](const Array& a, const Array& b) { return a op b; }, __VA_ARGS__}
// NOLINTEND(bugprone-macro-parentheses)

std::vector<Unary> UnaryFunctions() {
  return {PREFIX(-), PREFIX(!), PREFIX(~), {"abs", Abs}, {"floor", Floor}, {"ceil", Ceil},
          {"sqrt", Sqrt}, {"exp", Exp}, {"log", Log}, {"isnan", IsNan}, {"isfinite", IsFinite}};
}

std::vector<Binary> Comparisons() {
  return {INFIX(==), INFIX(<), INFIX(>=), INFIX(!=), INFIX(>), INFIX(<=)};
}

std::vector<Binary> BinaryFunctions() {
  std::vector<Binary> all = {
      INFIX(+), INFIX(-), INFIX(*), INFIX(/), INFIX(%, true), {"//", FloorDivide, true},
      {"minimum", Minimum}, {"maximum", Maximum}, INFIX(&&), INFIX(||), {"xor", LogicalXor},
      INFIX(&), INFIX(|), INFIX(^), INFIX(<<), INFIX(>>),
      {"where", [](const Array& a, const Array& b) { return Where(a, b, a); }}};
  for (const Binary& comparison : Comparisons()) all.push_back(comparison);
  return all;
}

#undef INFIX
#undef PREFIX
// clang-format on

std::vector<Array> EdgeConstants(const reference::Type& type) {
  using Signed = std::numeric_limits<int64_t>;
  if (type.is_float()) return {0.1, -0.0, 1e300, -1e-300, 65520.0, INFINITY, NAN, -4};
  std::vector<Array> edges = {-1, Signed::min(), Signed::max(), ~uint64_t{0}};
  for (const reference::Real edge :
       {Lowest(type) - 1, Lowest(type), Highest(type), Highest(type) + 1}) {
    if (edge < 0 && edge >= Signed::min()) edges.emplace_back(static_cast<int64_t>(edge));
    if (edge >= 0 && edge < 0x1p64L) edges.emplace_back(static_cast<uint64_t>(edge));
  }
  return edges;
}

}  // namespace warpmill::conformance
