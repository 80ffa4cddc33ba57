// Slice, Gather, Scatter, Concat and Repeat.

#include <ranges>

#include "base/status.h"
#include "server/plan/primitives.h"
#include "server/plan/promotion.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

// The step's indices into an array of `length`, from its start.
absl::StatusOr<Value> ReadIndices(std::string_view name, Value length, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value given, context.Find("indices", name));
  ASSIGN_OR_RETURN(Value indices, context.AsInt64("indices", given));
  if (IsSigned(given.type())) indices = Where(indices < 0, indices + length, indices);
  return context.Require(indices, (indices >= 0) & (indices < length), "indices",
                         "holds an index that is out of range");
}

}  // namespace

Results Lower(const v1::Slice& step, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  Value stride = graph.Int(1);
  if (step.has_step()) {
    ASSIGN_OR_RETURN(stride, context.Integer("step", step.step()));
    stride = context.Require(stride, stride != 0, "step", "is 0");
    stride = Minimum(Maximum(stride, graph.Int(-kMaxLength)), graph.Int(kMaxLength));
  }
  const Value backwards = stride < 0;
  const Value lowest = Where(backwards, graph.Int(-1), graph.Int(0));
  const Value highest = array.length() + lowest;
  const auto clamp = [&](Value index) {
    return Where(index < 0, Maximum(index + array.length(), lowest), Minimum(index, highest));
  };
  Value start = Where(backwards, highest, lowest);
  Value stop = Where(backwards, lowest, highest);
  if (step.has_start()) {
    ASSIGN_OR_RETURN(start, context.Integer("start", step.start()));
    start = clamp(start);
  }
  if (step.has_stop()) {
    ASSIGN_OR_RETURN(stop, context.Integer("stop", step.stop()));
    stop = clamp(stop);
  }
  const Value length = Maximum(graph.Int(0) - (start - stop) / stride, graph.Int(0));
  if (graph.terms().Known(stride.element()) == 1) return Values{Stretch(array, start, length)};
  return Values{Gather(array, Indices(length) * stride + start)};
}

Results Lower(const v1::Gather& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  ASSIGN_OR_RETURN(const Value indices, ReadIndices(step.indices(), array.length(), context));
  return Values{Gather(array, indices)};
}

Results Lower(const v1::Scatter& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  ASSIGN_OR_RETURN(Value indices, ReadIndices(step.indices(), array.length(), context));
  ASSIGN_OR_RETURN(const Operand given, context.Lower("values", step.values()));
  ASSIGN_OR_RETURN(Value values, Convert(given, array.type(), context.field().Member("values")));
  context.Broadcast(indices, values);
  const Value latest = LatestAt(indices, array.length());
  return Values{Where(latest > 0, Gather(values, latest - 1), array)};
}

Results Lower(const v1::Concat& step, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(const Values arrays, context.FindSome("arrays", step.arrays()));
  Type type = arrays[0].type();
  Value total = graph.Int(0);
  for (const Value array : arrays) {
    type = Promote(type, array.type());
    total = total + array.length();
  }
  const Value i = Indices(context.MadeUpLength(total));
  std::optional<Value> joined;
  Value start = graph.Int(0);
  for (const Value array : arrays) {
    const Value part = Cast(Gather(array, i - start), type);
    joined = joined ? Where(i < start, *joined, part) : part;
    start = start + array.length();
  }
  return Values{*joined};
}

Results Lower(const v1::Repeat& step, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(Values values, context.FindSome("values", step.values()));
  ASSIGN_OR_RETURN(const Operand given, context.Lower("counts", step.counts()));
  ASSIGN_OR_RETURN(Value counts, context.AsInt64("counts", given.value));
  context.Broadcast(values, counts);
  counts = context.Require(counts, counts >= 0, "counts", "holds a negative number");

  // Capped counts pass the limit before their sum can wrap, so the highest sum tells.
  const Value ends = PrefixSum(Minimum(counts, graph.Int(kMaxMadeUp + 1)));
  const Value highest = ReduceAll(ends, {Fold::Kind::kMax, Type::kInt64}).element;
  const Value i = Indices(context.MadeUpLength(Maximum(highest, graph.Int(0))));
  const Value origins = given.value.is_scalar() && given.value.traits().on_host
                            ? i / Cast(given.value, Type::kInt64)
                            : Search(ends, i, Side::kRight);
  for (Value& value : values) value = Gather(value, origins);
  return values;
}

}  // namespace warpmill::plan
