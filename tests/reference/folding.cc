// Steps that combine elements.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "tests/reference/operations.h"
#include "tests/reference/steps.h"

namespace warpmill::reference {
namespace {

// From a Reduce, a Scan or an Aggregate.
template <class Message>
Fold ToFold(Scope& scope, const Message& message, const Array& array) {
  Fold fold{.op = static_cast<Operator>(message.operator_()), .skip_nan = message.skip_nan()};
  if (message.type() != v1::TYPE_UNSPECIFIED) fold.type = FromWire(message.type());
  const Type type = FoldedType(array.type, fold);
  if constexpr (requires { message.initial(); }) {
    if (message.has_initial())
      fold.initial = scope.Convert(scope.Evaluate(message.initial()), type)[0];
  }
  scope.Require(fold.op < Operator::kBitAnd || !type.is_float(), "the bits of a float");
  Array taking_part = array;
  std::erase_if(taking_part.bits, [&](uint64_t bits) {
    return fold.skip_nan && std::isnan(Decode(array.type, bits));
  });
  scope.Convert(taking_part, type);
  return fold;
}

// As Reduce gives them, with an element for each part.
Values ReduceEach(const Array& array, const std::vector<Rows>& parts, const Fold& fold) {
  Values results;
  for (const Answer& form : ReduceSegment({array.type}, fold))
    results.emplace_back(Array{form.array.type});
  for (const Rows& rows : parts) {
    const std::vector<Answer> answers = ReduceSegment(Take(array, rows), fold);
    for (size_t i = 0; i < answers.size(); ++i) results[i].Append(answers[i]);
  }
  return results;
}

Rows FirstRows(const std::vector<Rows>& parts) {
  Rows first;
  first.reserve(parts.size());
  for (const Rows& rows : parts) first.push_back(rows[0]);
  return first;
}

using Aggregates = google::protobuf::RepeatedPtrField<v1::Aggregate>;

// The arrays of a Runs or a GroupBy, broadcast together.
struct Table {
  Table(Scope& scope, const Values& named_keys, const Values& named_values,
        const Aggregates& aggregates) {
    Values all = Join(named_keys, named_values);
    for (const v1::Aggregate& aggregate : aggregates) {
      all.push_back(aggregate.array().empty() ? Value(Indices({0}), true)
                                              : scope.Named(aggregate.array()));
    }
    const std::vector<Array> arrays = scope.Broadcast(all);
    const auto end_of_shown = arrays.end() - aggregates.size();
    keys.assign(arrays.begin(), arrays.begin() + std::ssize(named_keys));
    shown.assign(arrays.begin(), end_of_shown);
    folded.assign(end_of_shown, arrays.end());
  }

  Values Summarize(Scope& scope, const std::vector<Rows>& parts,
                   const Aggregates& aggregates) const {
    Values results = TakeEach(shown, FirstRows(parts));
    for (int i = 0; i < aggregates.size(); ++i) {
      Values reduced = ReduceEach(folded[i], parts, ToFold(scope, aggregates[i], folded[i]));
      Array& first = reduced[0].array;
      for (size_t part = 0; reduced.size() == 2 && part < parts.size(); ++part) {
        if (first[part] >= 0) first.bits[part] = parts[part][first.bits[part]];
      }
      results.push_back(std::move(reduced[0]));
    }
    return results;
  }

  Rows rows() const { return Range(0, std::ssize(keys[0].bits)); }

  std::vector<Array> keys;
  std::vector<Array> shown;   // The keys, and then the values.
  std::vector<Array> folded;  // One for each aggregate.
};

// None, after a fault.
Array EvenEdges(Scope& scope, const v1::Histogram::Even& even, const Array& array) {
  const auto end = [&](bool given, const v1::Expression& expression, Operator op) -> double {
    if (given) return scope.Number(expression);
    if (array.size() == 0) return op == Operator::kMin ? 0 : 1;
    return Reduce(array, {op})[0].array[0];
  };
  double low = end(even.has_low(), even.low(), Operator::kMin);
  double high = end(even.has_high(), even.high(), Operator::kMax);
  const double bins = scope.Number(even.bins());
  scope.Require(bins > 0 && bins <= 0x1p36, "a number of bins out of range");
  scope.Require(std::isfinite(high - low) && low <= high, "no range");
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  Array edges{array.type.is_float() ? array.type : kFloat64};
  const double width = (high - low) / bins;
  const double magnitude = std::max(std::fabs(low), std::fabs(high));
  const bool widest = edges.type == kFloat64;
  scope.Require(width > std::ldexp(magnitude, widest ? -49 : -edges.type.fraction_bits) &&
                    width > (widest ? 0x1p-1022L : Decode(edges.type, 1)),
                "bins too narrow");
  scope.Require(std::isfinite(Array::Of(edges.type, {magnitude})[0]), "edges past their type");
  if (scope.fault()) return edges;
  for (int64_t i = 0; i < static_cast<int64_t>(bins); ++i) {
    edges.bits.push_back(Encode(edges.type, low + static_cast<double>(i) * width));
  }
  edges.bits.push_back(Encode(edges.type, high));
  return edges;
}

}  // namespace

Values Run(Scope& scope, const v1::Reduce& step) {
  const Array array = scope.Named(step.array()).array;
  const Fold fold = ToFold(scope, step, array);
  if (step.has_segments()) return ReduceEach(array, scope.Cut(step.segments(), array.size()), fold);
  Values results;
  for (const Answer& answer : Reduce(array, fold)) results.emplace_back(answer, true);
  scope.Require(!results.empty(), "the extreme of nothing");
  return results;
}

Values Run(Scope& scope, const v1::Scan& step) {
  const Array array = scope.Named(step.array()).array;
  Fold fold = ToFold(scope, step, array);
  fold.exclusive = step.exclusive();
  fold.reverse = step.reverse();
  Answer whole = Array{FoldedType(array.type, fold)};
  for (const Rows& rows : scope.Cut(step.segments(), array.size())) {
    whole.Append(Scan(Take(array, rows), fold));
  }
  return {whole};
}

Values Run(Scope& scope, const v1::Runs& step) {
  const Table table(scope, scope.Named(step.keys()), scope.Named(step.values()), step.aggregates());
  std::vector<Rows> runs = SplitRuns(table.rows(), table.keys);
  std::erase_if(runs, [&](const Rows& run) { return step.non_trivial() && run.size() == 1; });
  Rows lengths;
  lengths.reserve(runs.size());
  for (const Rows& run : runs) lengths.push_back(std::ssize(run));
  return Join(table.Summarize(scope, runs, step.aggregates()),
              {Indices(FirstRows(runs)), Indices(lengths)});
}

Values Run(Scope& scope, const v1::GroupBy& step) {
  const Table table(scope, scope.Named(step.keys()), {}, step.aggregates());
  Rows rows = table.rows();
  for (size_t i = table.keys.size(); i-- > 0;) rows = SortRows(rows, table.keys[i]);
  return table.Summarize(scope, SplitRuns(rows, table.keys, /*nans_tie=*/true), step.aggregates());
}

Values Run(Scope& scope, const v1::Histogram& step) {
  const Array array = scope.Named(step.array()).array;
  const Array edges = step.has_even() ? EvenEdges(scope, step.even(), array)
                                      : Cast(scope.Named(step.edges()).array, kFloat64);
  std::vector<double> bounds;
  for (size_t i = 0; i < edges.size(); ++i) {
    bounds.push_back(edges[i]);
    scope.Require(edges[i] >= edges[i == 0 ? 0 : i - 1], "edges that decrease");
  }
  if (!scope.Require(bounds.size() >= 2, "no bin") || scope.fault()) return {};
  Rows counts(bounds.size() - 1);
  for (size_t i = 0; i < array.size(); ++i) {
    const double element = array[i];
    if (element >= bounds.front() && element <= bounds.back()) {
      ++counts[std::upper_bound(bounds.begin(), bounds.end() - 1, element) - bounds.begin() - 1];
    }
  }
  return {Indices(counts), edges};
}

Values Run(Scope& scope, const v1::Bincount& step) {
  const std::vector<Array> arrays = scope.Broadcast(
      {scope.Named(step.array()),
       step.weights().empty() ? Value(Indices({1}), true) : scope.Named(step.weights())});
  const Array& array = arrays[0];
  Real length = step.has_min_length() ? scope.Number(step.min_length()) : 0;
  scope.Require(length >= 0, "a negative length");
  for (size_t i = 0; i < array.size(); ++i) {
    scope.Require(array[i] >= 0, "a negative element");
    length = std::max(length, array[i] + 1);
  }
  if (!scope.Require(length <= 0x1p36, "too many bins") || scope.fault()) return {};
  std::vector<Rows> bins(static_cast<size_t>(length));
  for (int64_t i = 0; i < std::ssize(array.bits); ++i) bins[array.bits[i]].push_back(i);
  return ReduceEach(arrays[1], bins, {Operator::kSum, step.weights().empty() ? kInt64 : kFloat64});
}

Values Run(Scope& scope, const v1::AdjacentDifference& step) {
  const Array array = scope.Named(step.array()).array;
  Array before = array;
  before.bits.insert(before.bits.begin(), 0);
  before.bits.pop_back();
  v1::Call call;
  call.set_function(array.type == kBool ? v1::NOT_EQUAL : v1::SUBTRACT);
  return {Apply(scope, call, {array, before})};
}

}  // namespace warpmill::reference
