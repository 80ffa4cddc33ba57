#include "server/plan/steps/reduction.h"

#include <algorithm>

#include "base/status.h"
#include "server/plan/promotion.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

using Kind = Fold::Kind;

struct Meaning {
  v1::Operator op;
  Kind kind;
};

constexpr Meaning kMeanings[] = {
    {v1::SUM, Kind::kSum},    {v1::PRODUCT, Kind::kProduct}, {v1::MIN, Kind::kMin},
    {v1::MAX, Kind::kMax},    {v1::ARGMIN, Kind::kMin},      {v1::ARGMAX, Kind::kMax},
    {v1::ANY, Kind::kOr},     {v1::ALL, Kind::kAnd},         {v1::COUNT, Kind::kSum},
    {v1::MEAN, Kind::kSum},   {v1::BIT_AND, Kind::kAnd},     {v1::BIT_OR, Kind::kOr},
    {v1::BIT_XOR, Kind::kXor}};

absl::StatusOr<Fold> FoldFor(v1::Operator op, v1::Type named, Type element, const Field& field) {
  const auto* meaning = std::ranges::find(kMeanings, op, &Meaning::op);
  if (meaning == std::end(kMeanings)) {
    const Field at = field.Member("operator");
    if (op == v1::OPERATOR_UNSPECIFIED) return at.Invalid("is missing; name one, such as SUM");
    return at.Invalid(static_cast<int>(op), " is not an operator that this daemon knows");
  }
  const Field type_field = field.Member("type");
  if (op == v1::SUM || op == v1::PRODUCT) {
    if (named == v1::TYPE_UNSPECIFIED) return Fold{meaning->kind, SumType(element)};
    ASSIGN_OR_RETURN(const Type type, type_field.Blame(FromWire(named)));
    if (type == Type::kBool) return Fold{op == v1::SUM ? Kind::kOr : Kind::kAnd, type};
    return Fold{meaning->kind, type};
  }
  if (named != v1::TYPE_UNSPECIFIED) {
    return type_field.Invalid(v1::Operator_Name(op), " takes no type; only SUM and PRODUCT do");
  }
  if (op == v1::ANY || op == v1::ALL) return Fold{meaning->kind, Type::kBool};
  if (op == v1::COUNT || op == v1::MEAN) return Fold{meaning->kind, Type::kFloat64};
  if (IsFloat(element) && meaning->kind != Kind::kMin && meaning->kind != Kind::kMax) {
    return field.Member("operator").Invalid(v1::Operator_Name(op), " does not apply to ", element);
  }
  return Fold{meaning->kind, element};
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

// Whether the fold can take these elements as they are, which keeps a tile of them small.
bool TakesAsIs(Fold fold, Type element) {
  if (fold.kind != Kind::kSum && fold.kind != Kind::kProduct) return false;
  if (IsFloat(element) != IsFloat(fold.type)) return false;
  return !IsFloat(element) || Promote(element, fold.type) == fold.type;
}

Folded ReduceEach(Value array, Fold fold, const Grouping* groups) {
  return groups != nullptr ? groups->Reduce(array, fold) : ReduceAll(array, fold);
}

}  // namespace

absl::StatusOr<Reduction> Reduction::Read(v1::Operator op, v1::Type named, bool skip_nan,
                                          const v1::Expression* initial, Type element,
                                          const StepContext& context) {
  ASSIGN_OR_RETURN(const Fold fold, FoldFor(op, named, element, context.field()));
  Reduction reduction(op, fold, skip_nan);
  if (initial == nullptr) return reduction;
  if (op == v1::COUNT || op == v1::MEAN) {
    return context.field().Member("initial").Invalid(v1::Operator_Name(op), " takes none");
  }
  ASSIGN_OR_RETURN(reduction.initial_, context.Scalar("initial", *initial, fold.type));
  return reduction;
}

absl::StatusOr<Value> Reduction::Elements(Value array, const Field& field) const {
  if (skip_nan_) {
    array = Where(IsNan(array), Cast(IdentityOf(array.graph(), fold_), array.type()), array);
  }
  if (TakesAsIs(fold_, array.type())) return array;
  return Convert({array}, fold_.type, field);
}

Value Reduction::Count(Value array, const Grouping* groups) const {
  if (skip_nan_) return ReduceEach(~IsNan(array), {Kind::kSum, Type::kInt64}, groups).element;
  return groups != nullptr ? groups->Lengths() : CountAll(array);
}

Value Reduction::Total(Value elements, const Grouping* groups) const {
  if (!initial_) return ReduceEach(elements, fold_, groups).element;
  // The initial value joins in before the one rounding.
  const Type wide = IsFloat(fold_.type) ? Type::kFloat64 : fold_.type;
  const Value total = ReduceEach(elements, {fold_.kind, wide}, groups).element;
  return Cast(Call(FunctionOf(fold_.kind), {Cast(*initial_, wide), total}), fold_.type);
}

Folded Reduction::FindExtreme(Value array, const Grouping* groups) const {
  const bool highest = fold_.kind == Kind::kMax;
  const Kind kind = skip_nan_ ? (highest ? Kind::kNanArgMax : Kind::kNanArgMin)
                              : (highest ? Kind::kArgMax : Kind::kArgMin);
  const Folded found = ReduceEach(array, {kind, fold_.type}, groups);
  if (!initial_) return found;
  const Value index = *found.index;
  const Value holds = highest ? found.element <= *initial_ : found.element >= *initial_;
  const Value initial_wins = (index < 0) | holds | IsNan(*initial_);
  return {Where(initial_wins, *initial_, found.element),
          Where(initial_wins, index.Like(-1), index)};
}

absl::StatusOr<Folded> Reduction::Reduce(Value array, const Grouping* groups,
                                         const Field& field) const {
  if (op_ == v1::COUNT) return Folded{Count(array, groups)};
  // Equal floats can differ in their bits, so which one came first matters.
  if (gives_index() || (is_extreme() && IsFloat(fold_.type))) return FindExtreme(array, groups);
  ASSIGN_OR_RETURN(const Value elements, Elements(array, field));
  const Value total = Total(elements, groups);
  if (op_ != v1::MEAN) return Folded{total};
  const Value mean = total / Cast(Count(array, groups), Type::kFloat64);
  return Folded{IsFloat(array.type()) ? Cast(mean, array.type()) : mean};
}

absl::StatusOr<Value> Reduction::Scan(Value array, bool exclusive, bool reverse,
                                      std::optional<Value> restarts, const Field& field) const {
  if (gives_index() || op_ == v1::ANY || op_ == v1::ALL || op_ == v1::COUNT || op_ == v1::MEAN) {
    return field.Member("operator")
        .Invalid("a scan takes SUM, PRODUCT, MIN, MAX or a BIT_ operator, not ",
                 v1::Operator_Name(op_));
  }
  ASSIGN_OR_RETURN(const Value elements, Elements(array, field));
  return Prefix(elements, {fold_, exclusive, reverse}, initial_, restarts);
}

}  // namespace warpmill::plan
