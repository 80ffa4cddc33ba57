// Slice, Gather, Scatter, Concat and Repeat.

#include <algorithm>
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

// For each element of a repeat, the index of the one that it copies.
Value Origins(Value counts, const StepContext& context) {
  Graph& graph = context.graph();
  // Capped counts pass the limit before their sum can wrap, so the highest sum tells.
  const Value ends = PrefixSum(Minimum(counts, graph.Int(kMaxMadeUp + 1)));
  const Value highest = ReduceAll(ends, {Fold::Kind::kMax, Type::kInt64}).element;
  return Search(ends, Indices(context.MadeUpLength(Maximum(highest, graph.Int(0)))), Side::kRight);
}

// Likewise, where all counts are one number that the host knows.
Value EvenOrigins(Value counts, const StepContext& context) {
  Graph& graph = context.graph();
  const Value each(graph, counts.element());
  // Exact up to the limit, and it cannot wrap.
  const Value total = Cast(each, Type::kFloat64) * Cast(counts.length(), Type::kFloat64);
  return Indices(context.MadeUpLength(Cast(Minimum(total, graph.Real(0x1p62)), Type::kInt64))) /
         each;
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
  if (stride.known() == 1) return Values{Stretch(array, start, length)};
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
  // Promotion is not associative: a float holds INT8 and UINT8 more narrowly than it holds INT16.
  const auto first_float = std::ranges::find_if(arrays, IsFloat, &Value::type);
  Type type = (first_float != arrays.end() ? *first_float : arrays[0]).type();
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
  ASSIGN_OR_RETURN(Values values, context.FindSome("values", step.values()));
  ASSIGN_OR_RETURN(const Operand given, context.Lower("counts", step.counts()));
  ASSIGN_OR_RETURN(Value counts, context.AsInt64("counts", given.value));
  context.Broadcast(values, counts);
  counts = context.Require(counts, counts >= 0, "counts", "holds a negative number");

  const bool evenly = given.value.is_scalar() && given.value.traits().on_host;
  const Value origins = evenly ? EvenOrigins(counts, context) : Origins(counts, context);
  for (Value& value : values) value = Gather(value, origins);
  return values;
}

}  // namespace warpmill::plan
