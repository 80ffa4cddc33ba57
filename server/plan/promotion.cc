#include "server/plan/promotion.h"

#include <utility>

namespace warpmill::plan {
namespace {

// BOOL, then integers, then floats.
int KindRank(Type type) { return IsFloat(type) ? 2 : IsInteger(type) ? 1 : 0; }

Type Wider(Type a, Type b) { return Width(a) >= Width(b) ? a : b; }

}  // namespace

Type Promote(Type a, Type b) {
  if (KindRank(a) < KindRank(b)) std::swap(a, b);
  if (a == b || b == Type::kBool) return a;
  if (IsFloat(b)) return Width(a) == Width(b) ? Type::kFloat32 : Wider(a, b);
  if (IsFloat(a)) return Wider(a, FloatFor(b));
  if (IsSigned(a) == IsSigned(b)) return Wider(a, b);
  if (IsSigned(b)) std::swap(a, b);
  switch (b) {
    case Type::kUint8:
      return Wider(a, Type::kInt16);
    case Type::kUint16:
      return Wider(a, Type::kInt32);
    case Type::kUint32:
      return Type::kInt64;
    default:
      return Type::kFloat64;
  }
}

Type PromoteWeak(Type strong, Type weak) {
  if (KindRank(strong) >= KindRank(weak)) return strong;
  return IsFloat(weak) ? Type::kFloat64 : Type::kInt64;
}

Type FloatFor(Type type) {
  if (IsFloat(type)) return type;
  return Width(type) == 1 ? Type::kFloat16 : Width(type) == 2 ? Type::kFloat32 : Type::kFloat64;
}

Type SumType(Type element) {
  if (IsFloat(element)) return element;
  return IsInteger(element) && !IsSigned(element) ? Type::kUint64 : Type::kInt64;
}

}  // namespace warpmill::plan
