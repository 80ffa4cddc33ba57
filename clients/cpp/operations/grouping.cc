#include "warpmill/operations/grouping.h"

#include "clients/cpp/operations/fields.h"

namespace warpmill {
namespace {

using internal::Operands;
using internal::Results;

// The fields that runs and groups have in common.
template <class Message>
void WriteGrouping(Message& message, Operands& in, const std::vector<Array>& keys,
                   const std::vector<Aggregate>& aggregates) {
  *message.mutable_keys() = Names(in, keys);
  for (const Aggregate& aggregate : aggregates) {
    v1::Aggregate& field = *message.add_aggregates();
    if (aggregate.array) field.set_array(in.Name(*aggregate.array));
    field.set_operator_(static_cast<v1::Operator>(aggregate.op));
    field.set_type(internal::ToWire(aggregate.type));
    field.set_skip_nan(aggregate.skip_nan);
  }
}

}  // namespace

Runs FindRuns(const std::vector<Array>& keys, const RunOptions& options) {
  const size_t columns = keys.size() + options.values.size() + options.aggregates.size();
  Results results(columns + 2, [=](v1::Step& step, Operands& in) {
    v1::Runs& runs = *step.mutable_runs();
    WriteGrouping(runs, in, keys, options.aggregates);
    *runs.mutable_values() = Names(in, options.values);
    runs.set_non_trivial(options.non_trivial);
  });
  return {results.Take(keys.size()), results.Take(options.values.size()),
          results.Take(options.aggregates.size()), results.Take(), results.Take()};
}

RunLengths RunLengthEncode(const Array& array) {
  const Runs runs = FindRuns({array});
  return {runs.keys[0], runs.lengths};
}

RunExtents NonTrivialRuns(const Array& array) {
  const Runs runs = FindRuns({array}, {.non_trivial = true});
  return {runs.offsets, runs.lengths};
}

Array UniqueConsecutive(const Array& array) { return FindRuns({array}).keys[0]; }

Keyed UniqueByKey(const Array& keys, const std::vector<Array>& values) {
  const Runs runs = FindRuns({keys}, {.values = values});
  return {runs.keys[0], runs.values};
}

Keyed ReduceByKey(const Array& keys, const std::vector<Array>& values, Operator op) {
  RunOptions options;
  for (const Array& column : values) options.aggregates.push_back({op, column});
  const Runs runs = FindRuns({keys}, options);
  return {runs.keys[0], runs.aggregates};
}

Groups GroupBy(const std::vector<Array>& keys, const std::vector<Aggregate>& aggregates) {
  Results results(keys.size() + aggregates.size(), [=](v1::Step& step, Operands& in) {
    WriteGrouping(*step.mutable_group_by(), in, keys, aggregates);
  });
  return {results.Take(keys.size()), results.Take(aggregates.size())};
}

Distinct Unique(const Array& array) {
  Results results(
      4, [=](v1::Step& step, Operands& in) { step.mutable_unique()->set_array(in.Name(array)); });
  return {results.Take(), results.Take(), results.Take(), results.Take()};
}

Bins Histogram(const Array& array, const Array& bins, const HistogramOptions& options) {
  Results results(2, [=](v1::Step& step, Operands& in) {
    step.mutable_histogram()->set_array(in.Name(array));
    v1::Histogram::Even& even = *step.mutable_histogram()->mutable_even();
    *even.mutable_bins() = in.Expression(bins);
    if (options.low) *even.mutable_low() = in.Expression(*options.low);
    if (options.high) *even.mutable_high() = in.Expression(*options.high);
  });
  return {results.Take(), results.Take()};
}

Bins HistogramByEdges(const Array& array, const Array& edges) {
  Results results(2, [=](v1::Step& step, Operands& in) {
    step.mutable_histogram()->set_array(in.Name(array));
    step.mutable_histogram()->set_edges(in.Name(edges));
  });
  return {results.Take(), results.Take()};
}

Array Bincount(const Array& array, const BincountOptions& options) {
  return internal::AddStep([=](v1::Step& step, Operands& in) {
    v1::Bincount& bincount = *step.mutable_bincount();
    bincount.set_array(in.Name(array));
    if (options.min_length) *bincount.mutable_min_length() = in.Expression(*options.min_length);
    if (options.weights) bincount.set_weights(in.Name(*options.weights));
  });
}

}  // namespace warpmill
