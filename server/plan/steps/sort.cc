// Sort, TopK and Quantile.

#include <algorithm>

#include "base/status.h"
#include "server/plan/primitives.h"
#include "server/plan/steps/row_sort.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

absl::StatusOr<SortKey> ReadKey(const v1::Sort::Key& message, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value array, context.Find("array", message.array()));
  SortKey key{array, message.descending()};
  if (!message.has_bits()) return key;
  const Field field = context.field().Member("bits");
  if (!IsInteger(array.type())) return field.Invalid("is set, but the key is ", array.type());
  const uint32_t begin = message.bits().begin();
  const uint32_t end = message.bits().end();
  if (begin >= end || end > static_cast<uint32_t>(key.bits)) {
    return field.Invalid(begin, " to ", end, " is no range of the ", key.bits, " bits of ",
                         array.type());
  }
  key.begin_bit = static_cast<int>(begin);
  key.bits = static_cast<int>(end - begin);
  return key;
}

// A few elements, in order, among which are the first k of the sort, and their indices. k is at
// most the length. The array is cut into at least k stretches, and those are ranked by their own
// best elements. The k best then hold the winners, none of which comes after the k-th's best.
Values Candidates(Value array, Value k, bool descending) {
  Graph& graph = array.graph();
  const Value per_winner = Maximum(array.length() / Maximum(k, graph.Int(1)), graph.Int(1));
  // Ranking a stretch costs some tens of times as much as reading an element of it again, so the
  // width is about 8 times the root of that. A power of two spares each candidate a division.
  const Value bits = BitCast(Cast(per_winner, Type::kFloat64), Type::kInt64);
  const Value log = (bits >> 52) - 1023;
  // Reading this many again takes less time than a launch that puts the best stretches in order.
  const bool is_short = IsKnownWithin(array, 1 << 21);
  const Value log_width = Minimum(log / 2 + 3, is_short ? Minimum(log, graph.Int(10)) : log);
  const Value width = graph.Int(1) << log_width;

  const Value codes = SortCodeOf(array, descending);
  const Sorted ranked =
      Argsort(ReduceSegments(codes, {Fold::Kind::kMin, codes.type()}, {width}).element);
  const Value limit = Gather(ranked.keys, k - 1);

  if (is_short) {
    const Value i = IndicesOf(array);
    const Value ties_end = (Gather(ranked.payload, k - 1) + 1) * width;
    return KeepRows({array, i}, (codes < limit) | ((codes == limit) & (i < ties_end)));
  }
  const Value best = SortKeys(ranked.payload.WithLength(k));
  const Value j = Indices(k * width);
  const Value i = Gather(best, j >> log_width) * width + (j & (width - 1));
  return KeepRows({Gather(array, i), i}, (i < array.length()) & (Gather(codes, i) <= limit));
}

Values TopOfAll(Value array, Value k, bool descending) {
  constexpr uint64_t kLongestSorted = 48 << 10;
  Graph& graph = array.graph();
  k = Minimum(k, array.length());
  std::optional<Sorted> sorted;
  const std::optional<uint64_t> per_winner = (array.length() / Maximum(k, graph.Int(1))).known();
  if (k.known() == 1) {
    array = Reusable(array);
    const Value codes = SortCodeOf(array, descending);
    const Value index = AsArray(*ReduceAll(codes, {Fold::Kind::kArgMin, codes.type()}).index);
    sorted = Sorted{Gather(array, index), index};
  } else if (IsKnownWithin(array, kLongestSorted) || (per_winner && *per_winner < 8)) {
    // The candidates take a wait, and two or three sorts of k or more.
    sorted = Argsort(array, {descending});
  } else {
    const Values candidates = Candidates(Reusable(array), k, descending);
    sorted = SortPairs(candidates[0], candidates[1], {descending});
  }
  const Value count = Minimum(k, sorted->keys.length());
  return {sorted->keys.WithLength(count), sorted->payload.WithLength(count),
          Indices(graph.Int(2)) * k};
}

Values TopOfEach(Value array, Value k, bool descending, const Segments& segments) {
  const RowSort::Outcome sorted = RowSort{.keys = {{array, descending}},
                                          .columns = {array},
                                          .wants_indices = true,
                                          .segments = &segments}
                                      .Run();
  const Value starts = segments.OwnStarts();
  const Value is_top = IndicesOf(array) - starts < k;
  const Value counts = Minimum(segments.Lengths(), k);
  const Value s = Indices(counts.length() + 1);
  return {Keep(sorted.columns[0], is_top), Keep(*sorted.indices - starts, is_top),
          PrefixSum(Gather(counts, s), /*exclusive=*/true)};
}

// How far to go from the element at the floor of `position` towards the next.
absl::StatusOr<Value> WeightFor(v1::Quantile::Method method, Value position, const Field& field) {
  Graph& graph = position.graph();
  const Value fraction = position - Floor(position);
  const Value half = graph.Real(0.5);
  switch (method) {
    case v1::Quantile::LINEAR:
      return fraction;
    case v1::Quantile::LOWER:
      return graph.Real(0);
    case v1::Quantile::HIGHER:
      return Cast(fraction > 0, Type::kFloat64);
    case v1::Quantile::NEAREST:
      return Cast((fraction > half) | ((fraction == half) & (Floor(position) % 2 == 1)),
                  Type::kFloat64);
    case v1::Quantile::MIDPOINT:
      return Where(fraction > 0, half, fraction);
    default:
      return field.Invalid(static_cast<int>(method), " is not a method that this daemon knows");
  }
}

// Exact at both ends, and for two infinities.
Value Interpolate(Value a, Value b, Value t) {
  const Value between =
      Where(t < t.graph().Real(0.5), a + (b - a) * t, b - (b - a) * (t.Like(1) - t));
  return Where((t == 0) | (a == b), a, Where(t == 1, b, between));
}

}  // namespace

Results Lower(const v1::Sort& step, const StepContext& context) {
  RETURN_IF_ERROR(context.CheckListed("keys", step.keys_size(), 1));
  RowSort sort;
  Values keys;
  for (int i = 0; i < step.keys_size(); ++i) {
    ASSIGN_OR_RETURN(const SortKey key, ReadKey(step.keys(i), context.Inside("keys", i)));
    sort.keys.push_back(key);
    keys.push_back(key.array);
  }
  ASSIGN_OR_RETURN(const Values values, context.FindAll("values", step.values()));
  Values results = Join({keys, values});
  const bool all_scalars = std::ranges::all_of(results, &Value::is_scalar);
  if (!all_scalars) context.Broadcast(results);
  ASSIGN_OR_RETURN(const std::optional<Segments> segments, Segments::Of(step, results[0], context));
  for (Value& column : results) column = column.WithLength(results[0].length());

  for (size_t i = 0; i < results.size(); ++i) {
    if (i < keys.size()) sort.keys[i].array = results[i];
    if (context.Wants(i)) sort.columns.push_back(results[i]);
  }
  sort.wants_indices = context.Wants(results.size());
  sort.stable =
      keys.size() > 1 || sort.wants_indices || sort.columns.size() > 1 || !context.Wants(0);
  sort.segments = segments ? &*segments : nullptr;
  const RowSort::Outcome sorted = sort.Run();

  for (size_t i = 0, next = 0; i < results.size(); ++i) {
    if (context.Wants(i)) results[i] = sorted.columns[next++];
  }
  results.push_back(sorted.indices.value_or(results[0]));
  if (sorted.indices && segments) results.back() = results.back() - segments->OwnStarts();
  return results;
}

Results Lower(const v1::TopK& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Value array, context.Find("array", step.array()));
  ASSIGN_OR_RETURN(const Value k, context.AtLeast(0, "k", step.k()));
  ASSIGN_OR_RETURN(const std::optional<Segments> segments, Segments::Of(step, array, context));
  return segments ? TopOfEach(array, k, !step.lowest(), *segments)
                  : TopOfAll(array, k, !step.lowest());
}

Results Lower(const v1::Quantile& step, const StepContext& context) {
  Graph& graph = context.graph();
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  ASSIGN_OR_RETURN(Value fractions, context.Find("fractions", step.fractions()));
  fractions = Cast(fractions, Type::kFloat64);
  fractions = context.Require(fractions, (fractions >= 0) & (fractions <= 1), "fractions",
                              "must lie from 0 to 1");
  const Value length = context.Require(array.length(), array.length() > 0, "array", "is empty");
  const Value sorted = SortKeys(array.WithLength(length));

  const Value nan = graph.Real(kernels::QuietNan<double>());
  const Value numbers = IsFloat(array.type())
                            ? graph.Store(Search(sorted, Cast(nan, array.type()), Side::kLeft))
                            : length;
  const Value position = fractions * Cast(numbers - 1, Type::kFloat64);
  ASSIGN_OR_RETURN(const Value weight,
                   WeightFor(step.method(), position, context.field().Member("method")));
  const Value below = Cast(position, Type::kInt64);
  const auto element = [&](Value index) { return Cast(Gather(sorted, index), Type::kFloat64); };
  const Value quantile =
      Interpolate(element(below), element(Minimum(below + 1, numbers - 1)), weight);
  return Values{Where(step.skip_nan() ? numbers == 0 : numbers < length, nan, quantile)};
}

}  // namespace warpmill::plan
