// A fused expression, as a backend sees it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/compare.h"
#include "kernels/core/functions.h"
#include "server/plan/type.h"

namespace warpmill::plan {

// The functors of kernels/core/functions.h.
// clang-format off
#define WARPMILL_FUNCTIONS(X)                                                       \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(FloorDivide) X(Remainder)              \
  X(Negative) X(Abs) X(Minimum) X(Maximum) X(Floor) X(Ceil) X(Sqrt) X(Exp) X(Log)   \
  X(Equal) X(NotEqual) X(Less) X(LessEqual)                                         \
  X(And) X(Or) X(Xor) X(Not) X(ShiftLeft) X(ShiftRight) X(Where)                    \
  X(Ascending) X(Descending) X(TiedAscending) X(TiedDescending) X(Mix)
// clang-format on

enum class Function : uint8_t {
#define X(name) k##name,
  WARPMILL_FUNCTIONS(X)
#undef X
};

// Calls `visit` with the functor that `function` stands for.
template <class Visitor>
constexpr decltype(auto) VisitFunction(Function function, Visitor&& visit) {
  switch (function) {
#define X(name)           \
  case Function::k##name: \
    return visit(kernels::functions::name{});
    WARPMILL_FUNCTIONS(X)
#undef X
  }
  std::unreachable();
}

// One value at index i. `arrays`, `constants` and `signals` are those of the launch's Operands.
struct Node {
  enum class Kind : uint8_t {
    kIndex,     // i, as INT64.
    kConstant,  // constants[slot].
    kColumn,    // arrays[slot][i].
    kScalar,    // arrays[slot][0].
    // arrays[slot][a] if 0 <= a < b, and otherwise any element or zero. Both are INT64. If there is
    // a c, it is a column of the same array, and a is i + 1 or, if `function` is kSubtract, i - 1;
    // a backend may have that element at hand. Of the former, a column has only one.
    kGather,
    kSearch,   // functions::Search(arrays[slot], b, a), to the right if `function` is kLessEqual.
    kCall,     // function(a, b, c), on arguments of a type that the functor accepts.
    kCast,     // kernels::Convert<type>(a).
    kBitCast,  // The bits of a.
    kCheck,    // a; and where the BOOL b is false, sets *signals[slot] to 1.
  };
  static constexpr int kNone = -1;

  Kind kind;
  Type type;
  Function function{};
  int slot = kNone;
  std::array<int, 3> arguments = {kNone, kNone, kNone};  // a, b and c: earlier nodes.

  bool is_neighbour() const { return kind == Kind::kGather && arguments[2] != kNone; }

  WARPMILL_COMPARE_BY(Node, kind, type, function, slot, arguments);
};

// The shape of a calculation, without its addresses and constants. Every node is evaluated at every
// index below the launch's length, and at no other. A BOOL in memory is always 0 or 1.
struct Formula {
  // The planner splits an expression before it passes any of these.
  static constexpr int kMaxNodes = 320;
  static constexpr int kMaxArrays = 32;
  static constexpr int kMaxConstants = 128;
  static constexpr int kMaxSignals = 32;
  static constexpr int kMaxResults = 9;

  std::vector<Node> nodes;
  std::vector<int> results;  // Nodes.

  Type result_type(size_t result) const { return nodes[results[result]].type; }

  // The gather of the element after a column's, or null.
  const Node* NextOf(int column) const {
    const auto found = std::ranges::find_if(nodes, [&](const Node& node) {
      return node.is_neighbour() && node.arguments[2] == column && node.function == Function::kAdd;
    });
    return found == nodes.end() ? nullptr : &*found;
  }

  WARPMILL_COMPARE_BY(Formula, nodes, results);
};

}  // namespace warpmill::plan
