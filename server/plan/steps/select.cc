// Select, Partition, Nonzero and Find.

#include "base/status.h"
#include "server/plan/primitives.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

struct Masked {
  Values values;
  Value mask;
};

template <class Step>
absl::StatusOr<Masked> ReadMasked(const Step& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Values values, context.FindSome("values", step.values()));
  ASSIGN_OR_RETURN(Operand where, context.Lower("where", step.where()));
  if (where.value.type() != Type::kBool) {
    return context.field().Member("where").Invalid("is ", where.value.type(),
                                                   ", but must be BOOL; compare it with 0");
  }
  context.Broadcast(values, where.value);
  return Masked{std::move(values), where.value};
}

absl::StatusOr<Value> ReadTruth(const v1::Expression& where, const StepContext& context) {
  ASSIGN_OR_RETURN(const Operand operand, context.Lower("where", where));
  return AsArray(Cast(operand.value, Type::kBool));
}

}  // namespace

Results Lower(const v1::Select& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Masked masked, ReadMasked(step, context));
  return KeepRows(masked.values, masked.mask);
}

Results Lower(const v1::Partition& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Masked masked, ReadMasked(step, context));
  Values kept;
  Values others;
  for (const Value value : masked.values) {
    const Parted parted = Part(value, masked.mask);
    kept.push_back(parted.kept);
    others.push_back(parted.others);
  }
  return Join({kept, others});
}

Results Lower(const v1::Nonzero& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value truth, ReadTruth(step.where(), context));
  return Values{Keep(IndicesOf(truth), truth)};
}

Results Lower(const v1::Find& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value truth, ReadTruth(step.where(), context));
  const Folded first = ReduceAll(truth, {Fold::Kind::kArgMax, Type::kBool});
  return Values{Where(first.element, *first.index, first.index->Like(-1))};
}

}  // namespace warpmill::plan
