// Arange, Fill, Random and Shuffle.

#include <cmath>

#include "base/status.h"
#include "server/plan/steps/row_sort.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

absl::StatusOr<Value> ReadLength(const v1::Expression& length, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value count, context.AtLeast(0, "length", length));
  return context.MadeUpLength(count);
}

Value RandomBits(uint64_t seed, Value length) {
  Graph& graph = length.graph();
  const Value i = Cast(Indices(length), Type::kUint64);
  return Call(Function::kMix, {graph.Constant(Type::kUint64, kernels::Scramble(seed)) +
                               i * graph.Constant(Type::kUint64, kernels::kGoldenRatio)});
}

}  // namespace

Results Lower(const v1::Arange& step, const StepContext& context) {
  Graph& graph = context.graph();
  Operand start{graph.Int(0)};
  Operand stride{graph.Int(1)};
  if (step.has_start()) {
    ASSIGN_OR_RETURN(start, context.Scalar("start", step.start()));
  }
  if (step.has_step()) {
    ASSIGN_OR_RETURN(stride, context.Scalar("step", step.step()));
  }
  ASSIGN_OR_RETURN(const Operand stop, context.Scalar("stop", step.stop()));
  const bool real =
      IsFloat(start.value.type()) || IsFloat(stop.value.type()) || IsFloat(stride.value.type());
  const Type type = real ? Type::kFloat64 : Type::kInt64;
  const Value first = Cast(start.value, type);
  const Value by =
      context.Require(Cast(stride.value, type), Cast(stride.value, Type::kBool), "step", "is 0");

  // FLOAT64 tells whether the range is in bounds, and the type itself how long it is exactly.
  const auto as_real = [](Value value) { return Cast(value, Type::kFloat64); };
  const Value span = as_real(stop.value) - as_real(start.value);
  const Value past = graph.Real(real ? INFINITY : 0x1p63);
  const auto fits = [&](Value bound) {
    return real || bound.type() != Type::kUint64 ? graph.Bool(true) : Cast(bound, type) >= 0;
  };
  const Value in_bounds = fits(start.value) & fits(stop.value) & fits(stride.value) &
                          (span / as_real(by) <= kMaxLength) &
                          (Call(Function::kAbs, {span}) < past);
  const Value back = (first - Cast(stop.value, type)) / by;
  const Value count =
      Cast(Maximum(back.Like(0) - (real ? Floor(back) : back), back.Like(0)), Type::kInt64);
  const Value length = context.MadeUpLength(context.Require(
      count, in_bounds, "stop", "is not finite, is past INT64, or is too far from `start`"));

  const Value elements = first + Cast(Indices(length), type) * by;
  if (step.type() == v1::TYPE_UNSPECIFIED) return Values{elements};
  ASSIGN_OR_RETURN(const Type named, context.field().Member("type").Blame(FromWire(step.type())));
  ASSIGN_OR_RETURN(const Value converted, Convert({elements}, named, context.field()));
  return Values{converted};
}

Results Lower(const v1::Fill& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Operand value, context.Scalar("value", step.value()));
  ASSIGN_OR_RETURN(const Value length, ReadLength(step.length(), context));
  return Values{value.value.WithLength(length)};
}

Results Lower(const v1::Random& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Type type, context.field().Member("type").Blame(FromWire(step.type())));
  ASSIGN_OR_RETURN(const Value length, ReadLength(step.length(), context));
  const Value bits = RandomBits(step.seed(), length);
  if (step.has_below()) {
    if (!IsInteger(type))
      return context.field().Member("below").Invalid("is set, but the type is ", type);
    ASSIGN_OR_RETURN(Value below, context.Scalar("below", step.below(), type));
    below = context.Require(below, below > 0, "below", "must be above 0");
    return Values{Cast(bits % Cast(below, Type::kUint64), type)};
  }
  if (!IsFloat(type))
    return Values{Cast(bits >> (type == Type::kBool ? 63 : 64 - 8 * Width(type)), type)};
  const Type wide = type == Type::kFloat64 ? type : Type::kFloat32;
  const Value unit = Cast(context.graph().Real(std::ldexp(1.0, -Precision(type))), wide);
  return Values{Cast(Cast(bits >> (64 - Precision(type)), wide) * unit, type)};
}

Results Lower(const v1::Shuffle& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Values values, context.FindSome("values", step.values()));
  context.Broadcast(values);
  return RowSort{.keys = {{RandomBits(step.seed(), values[0].length())}}, .columns = values}
      .Run()
      .columns;
}

}  // namespace warpmill::plan
