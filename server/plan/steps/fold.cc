// Reduce and scan.

#include <optional>

#include "base/status.h"
#include "server/plan/promotion.h"
#include "server/plan/steps/steps.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

using Kind = Fold::Kind;

// An array, ready for the fold that an operator stands for.
struct Folding {
  Value array;
  Fold fold;
  std::optional<Value> initial;  // Of the fold's type.
};

absl::StatusOr<Kind> KindOf(v1::Operator op, const Field& field) {
  switch (op) {
    case v1::SUM:
      return Kind::kSum;
    case v1::PRODUCT:
      return Kind::kProduct;
    case v1::MIN:
    case v1::ARGMIN:
      return Kind::kMin;
    case v1::MAX:
    case v1::ARGMAX:
      return Kind::kMax;
    case v1::ANY:
      return Kind::kOr;
    case v1::ALL:
      return Kind::kAnd;
    case v1::OPERATOR_UNSPECIFIED:
      return field.Invalid("is missing; name an operator, such as SUM");
    default:
      return field.Invalid(static_cast<int>(op), " is not an operator that this daemon knows");
  }
}

absl::StatusOr<Fold> FoldFor(v1::Operator op, v1::Type named, Type element, const Field& field) {
  ASSIGN_OR_RETURN(const Kind kind, KindOf(op, field.Member("operator")));
  const Field type_field = field.Member("type");
  if (op != v1::SUM && op != v1::PRODUCT) {
    if (named != v1::TYPE_UNSPECIFIED) {
      return type_field.Invalid(v1::Operator_Name(op), " takes no type; only SUM and PRODUCT do");
    }
    return Fold{kind, op == v1::ANY || op == v1::ALL ? Type::kBool : element};
  }
  if (named == v1::TYPE_UNSPECIFIED) return Fold{kind, SumType(element)};
  ASSIGN_OR_RETURN(const Type type, type_field.Blame(FromWire(named)));
  if (type == Type::kBool) return Fold{op == v1::SUM ? Kind::kOr : Kind::kAnd, type};
  return Fold{kind, type};
}

// How two results of a fold combine.
Function FunctionOf(Kind kind) {
  switch (kind) {
    case Kind::kSum:
      return Function::kAdd;
    case Kind::kProduct:
      return Function::kMultiply;
    case Kind::kMin:
      return Function::kMinimum;
    case Kind::kMax:
      return Function::kMaximum;
    case Kind::kAnd:
      return Function::kAnd;
    case Kind::kOr:
      return Function::kOr;
    default:
      return Function::kXor;
  }
}

bool Accumulates(Fold fold) { return fold.kind == Kind::kSum || fold.kind == Kind::kProduct; }

// Whether the fold can take these elements as they are, which keeps a tile of them small.
bool TakesAsIs(Fold fold, Type element) {
  if (!Accumulates(fold) || IsFloat(element) != IsFloat(fold.type)) return false;
  return !IsFloat(element) || Promote(element, fold.type) == fold.type;
}

// What Reduce and Scan have in common. With `drop_nan`, NaNs become the fold's identity.
template <class Step>
absl::StatusOr<Folding> Prepare(const Step& step, bool drop_nan, const StepContext& context) {
  ASSIGN_OR_RETURN(Value array, context.Find("array", step.array()));
  ASSIGN_OR_RETURN(const Fold fold,
                   FoldFor(step.operator_(), step.type(), array.type(), context.field));
  array = array.WithLength(array.length());
  if (drop_nan && IsFloat(array.type())) {
    array = Where(IsNan(array), Cast(context.graph().Identity(fold), array.type()), array);
  }
  if (!TakesAsIs(fold, array.type())) {
    ASSIGN_OR_RETURN(array, Convert({array}, fold.type, context.field));
  }
  Folding folding{array, fold};
  if (step.has_initial()) {
    ASSIGN_OR_RETURN(folding.initial, context.scope.LowerScalar(step.initial(), fold.type,
                                                                context.field.Member("initial")));
  }
  return folding;
}

Value Total(const Folding& folding) {
  Graph& graph = folding.array.graph();
  const Fold fold = folding.fold;
  if (!folding.initial) return graph.Reduce(folding.array, fold);
  // The initial value joins in before the one rounding.
  const Type wide = IsFloat(fold.type) ? Type::kFloat64 : fold.type;
  const Value total = graph.Reduce(folding.array, {fold.kind, wide});
  return Cast(Call(FunctionOf(fold.kind), {Cast(*folding.initial, wide), total}), fold.type);
}

Found FindExtreme(const Folding& folding, bool skip_nan) {
  const bool highest = folding.fold.kind == Kind::kMax;
  const Kind kind = skip_nan && IsFloat(folding.fold.type)
                        ? (highest ? Kind::kNanArgMax : Kind::kNanArgMin)
                        : (highest ? Kind::kArgMax : Kind::kArgMin);
  const Found found = folding.array.graph().Find(folding.array, {kind, folding.fold.type});
  if (!folding.initial) return found;
  const Value initial = *folding.initial;
  const Value holds = highest ? found.element <= initial : found.element >= initial;
  const Value initial_wins = (found.index < 0) | holds | IsNan(initial);
  return {Where(initial_wins, found.index.Like(-1), found.index),
          Where(initial_wins, initial, found.element)};
}

}  // namespace

Results Lower(const v1::Reduce& reduce, const StepContext& context) {
  const v1::Operator op = reduce.operator_();
  const bool wants_index = op == v1::ARGMIN || op == v1::ARGMAX;
  const bool is_extreme = wants_index || op == v1::MIN || op == v1::MAX;
  ASSIGN_OR_RETURN(Folding folding, Prepare(reduce, reduce.skip_nan() && !is_extreme, context));
  if (!is_extreme) return std::vector{Total(folding)};

  const auto lacks = [&](std::string_view what) {
    return context.field.Say(v1::Operator_Name(op), " of ", what, " needs an initial value");
  };
  if (!folding.initial) {
    const Value length = folding.array.length();
    folding.array = folding.array.WithLength(
        Check(length, length > 0, [&] { return lacks("an empty array"); }));
  }
  // Equal floats can differ in their bits, so which one came first matters.
  if (!wants_index && !IsFloat(folding.fold.type)) return std::vector{Total(folding)};
  const Found found = FindExtreme(folding, reduce.skip_nan());
  if (!wants_index) return std::vector{found.element};
  if (folding.initial || !reduce.skip_nan()) return std::vector{found.index, found.element};
  const auto require_found = [&](Value result) {
    return Check(result, found.index >= 0, [&] { return lacks("nothing but NaNs"); });
  };
  return std::vector{require_found(found.index), require_found(found.element)};
}

Results Lower(const v1::Scan& scan, const StepContext& context) {
  const v1::Operator op = scan.operator_();
  if (op == v1::ARGMIN || op == v1::ARGMAX || op == v1::ANY || op == v1::ALL) {
    return context.field.Member("operator")
        .Invalid("a scan takes SUM, PRODUCT, MIN or MAX, not ", v1::Operator_Name(op));
  }
  ASSIGN_OR_RETURN(const Folding folding, Prepare(scan, scan.skip_nan(), context));
  return std::vector{context.graph().Scan(
      folding.array, {folding.fold, scan.exclusive(), scan.reverse()}, folding.initial)};
}

}  // namespace warpmill::plan
