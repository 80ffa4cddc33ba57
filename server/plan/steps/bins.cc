// Histogram and Bincount.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/status.h"
#include "server/plan/primitives.h"
#include "server/plan/steps/segments.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

constexpr Type kReal = Type::kFloat64;

// A scalar that is worked out once, and not for each element.
Value Once(Value scalar) { return scalar.traits().on_host ? scalar : scalar.graph().Store(scalar); }

// Edges near zero lie no closer than the type's least subnormal. A bin's width must also have a
// finite reciprocal.
double NarrowestBin(Type edge_type) {
  if (edge_type == kReal) return std::numeric_limits<double>::min();
  return VisitType(edge_type, []<class T> { return kernels::Convert<double>(FromWord<T>(1)); });
}

// `low` or `high` of even bins.
absl::StatusOr<Value> Bound(const v1::Histogram::Even& even, bool high, Value array,
                            const StepContext& context) {
  if (high ? even.has_high() : even.has_low()) {
    return context.Scalar(high ? "high" : "low", high ? even.high() : even.low(), kReal);
  }
  const Fold fold{high ? Fold::Kind::kArgMax : Fold::Kind::kArgMin, array.type()};
  return Where(array.length() > 0, Cast(ReduceAll(array, fold).element, kReal),
               context.graph().Real(high ? 1 : 0));
}

Results CountEvenBins(const v1::Histogram::Even& even, Value array, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(Value bins, context.AtLeast(1, "bins", even.bins()));
  bins = context.MadeUpLength(bins);
  ASSIGN_OR_RETURN(Value low, Bound(even, false, array, context));
  ASSIGN_OR_RETURN(Value high, Bound(even, true, array, context));
  low = context.Require(low, IsFinite(high - low) & (low <= high), "low",
                        "must be no higher than `high`, and a finite distance from it");
  const Value is_point = low == high;
  high = Once(Where(is_point, high + graph.Real(0.5), high));
  low = Once(Where(is_point, low - graph.Real(0.5), low));
  const Value count = Cast(bins, kReal);
  const Type edge_type = IsFloat(array.type()) ? array.type() : kReal;
  const Value magnitude = Maximum(high, low.Like(0) - low);
  const Value narrowest =
      Maximum(magnitude * graph.Real(std::ldexp(2.0, -std::min(Precision(edge_type), 50))),
              graph.Real(NarrowestBin(edge_type)));
  Value step = (high - low) / count;
  step = context.Require(step, IsFinite(Cast(magnitude, edge_type)), "high",
                         "or `low` is past the range of the array's type");
  step = Once(context.Require(step, step > narrowest, "bins",
                              "are too many for the edges to differ; widen the range"));
  const auto edge = [&](Value i) { return Cast(i * step + low, edge_type); };

  // Rounding moves an edge by less than half a bin, so the edge that scaling finds nearest is one
  // of the element's own two. Adding `shift` rounds a number, and leaves it in the low bits.
  const Value x = Cast(array, edge_type);
  const Value shift = graph.Real(0x1.8p52);
  const Value shifted = (Cast(x, kReal) - low) * Once(count / (high - low)) + shift;
  const bool is_few = bins.known().value_or(INT32_MAX) < INT32_MAX;
  const Type whole = is_few ? Type::kInt32 : Type::kInt64;
  const auto bits = [&](Value real) { return Cast(BitCast(real, Type::kInt64), whole); };
  const Value nearest = is_few ? bits(shifted) : bits(shifted) - bits(shift);
  const Value bin =
      Minimum(nearest - Cast(x < edge(shifted - shift), whole), Cast(bins - 1, whole));
  const Value in_range = (x >= Cast(low, edge_type)) & (x <= Cast(high, edge_type));
  const Value i = Indices(bins + 1);
  return Values{CountAt(Cast(Where(in_range, bin, bin.Like(-1)), Type::kInt64), bins),
                Where(i == bins, Cast(high, edge_type), edge(Cast(i, kReal)))};
}

Results CountBetweenEdges(Value edges, Value array, const StepContext& context) {
  Graph& graph = context.graph();
  const Value length = context.Require(edges.length(), edges.length() >= 2, "edges",
                                       "has $0, but needs at least two", {edges.length()});
  edges = Reusable(Cast(edges.WithLength(length), kReal));
  const Value in_order = Where(IndicesOf(edges) == 0, edges, Neighbour(edges, -1)) <= edges;
  edges =
      graph.Store(context.Require(edges, in_order, "edges", "must be numbers that never decrease"));

  const Value x = Cast(array, kReal);
  const Value bins = length - 1;
  const Value bin = Where(x == Once(Gather(edges, bins)), bins, Search(edges, x, Side::kRight)) - 1;
  return Values{CountAt(bin, bins), edges};
}

}  // namespace

Results Lower(const v1::Histogram& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  if (step.has_even()) return CountEvenBins(step.even(), array, context.Inside("even"));
  if (!step.has_edges()) return context.field().Invalid("has no bins; set one of even and edges");
  ASSIGN_OR_RETURN(const Value edges, context.FindArray("edges", step.edges()));
  return CountBetweenEdges(edges, array, context);
}

Results Lower(const v1::Bincount& step, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(Value array, context.Find("array", step.array()));
  if (array.type() == Type::kBool) array = Cast(array, Type::kUint8);
  std::optional<Value> weights;
  if (!step.weights().empty()) {
    ASSIGN_OR_RETURN(weights, context.Find("weights", step.weights()));
    context.Broadcast(array, *weights);
  }
  array = AsArray(array);
  Value least = graph.Int(0);
  if (step.has_min_length()) {
    ASSIGN_OR_RETURN(least, context.AtLeast(0, "min_length", step.min_length()));
  }
  ASSIGN_OR_RETURN(const Value bins, context.AsInt64("array", array));
  const Value checked = context.Require(bins, bins >= 0, "array", "holds a negative number");
  const Value highest = ReduceAll(checked, {Fold::Kind::kMax, Type::kInt64}).element;
  const Value size =
      context.MadeUpLength(Maximum(Minimum(highest, graph.Int(kMaxMadeUp)) + 1, least));
  if (!weights) return Values{CountAt(bins, size)};

  // Sorting fixes the order of the additions, which atomics would not.
  const Sorted sorted = SortPairs(array, *weights);
  const Segments runs = Segments::OfRuns({sorted.keys});
  const Value occurring = Keep(Cast(sorted.keys, Type::kInt64), runs.heads());
  const Value sums = runs.Reduce(Cast(sorted.payload, kReal), {Fold::Kind::kSum, kReal}).element;
  return Values{StoreAt(occurring, sums, size)};
}

}  // namespace warpmill::plan
