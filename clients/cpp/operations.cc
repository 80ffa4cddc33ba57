#include "warpmill/operations.h"

#include "clients/cpp/graph.h"

namespace warpmill {
namespace {

using internal::Graph;
using internal::Operands;

// The fields that a reduction and a scan have in common.
template <class Message, class Options>
void WriteFold(Message& fold, Operands& in, const Array& array, Operator op,
               const Options& options) {
  fold.set_array(in.Name(array));
  fold.set_operator_(static_cast<v1::Operator>(op));
  fold.set_type(internal::ToWire(options.type));
  fold.set_skip_nan(options.skip_nan);
  if (options.initial) *fold.mutable_initial() = in.Expression(*options.initial);
}

std::vector<Array> AddReduce(size_t results, const Array& array, Operator op,
                             const ReduceOptions& options) {
  return Graph::AddStep(results, [=](v1::Step& step, Operands& in) {
    WriteFold(*step.mutable_reduce(), in, array, op, options);
  });
}

Found Find(const Array& array, Operator op, const ReduceOptions& options) {
  const auto results = AddReduce(2, array, op, options);
  return {results[0], results[1]};
}

}  // namespace

Sorted SortByKey(const Array& keys, const std::vector<Array>& values, const SortOptions& options) {
  const auto results = Graph::AddStep(values.size() + 2, [=](v1::Step& step, Operands& in) {
    v1::Sort& sort = *step.mutable_sort();
    v1::Sort::Key& key = *sort.add_keys();
    key.set_array(in.Name(keys));
    key.set_descending(options.descending);
    for (const Array& value : values) sort.add_values(in.Name(value));
  });
  return {results.front(), std::vector(results.begin() + 1, results.end() - 1), results.back()};
}

Array Sort(const Array& keys, const SortOptions& options) {
  return SortByKey(keys, {}, options).keys;
}

Array ArgSort(const Array& keys, const SortOptions& options) {
  return SortByKey(keys, {}, options).indices;
}

Array Reduce(const Array& array, Operator op, const ReduceOptions& options) {
  return AddReduce(1, array, op, options)[0];
}

Array Sum(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kSum, options);
}

Array Product(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kProduct, options);
}

Array Min(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kMin, options);
}

Array Max(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kMax, options);
}

Array Any(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kAny, options);
}

Array All(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kAll, options);
}

Found ArgMin(const Array& array, const ReduceOptions& options) {
  return Find(array, Operator::kArgMin, options);
}

Found ArgMax(const Array& array, const ReduceOptions& options) {
  return Find(array, Operator::kArgMax, options);
}

Array Scan(const Array& array, Operator op, const ScanOptions& options) {
  return Graph::AddStep(1, [=](v1::Step& step, Operands& in) {
    v1::Scan& scan = *step.mutable_scan();
    WriteFold(scan, in, array, op, options);
    scan.set_exclusive(options.exclusive);
    scan.set_reverse(options.reverse);
  })[0];
}

Array CumulativeSum(const Array& array, const ScanOptions& options) {
  return Scan(array, Operator::kSum, options);
}

std::vector<Array> SelectEach(const std::vector<Array>& values, const Array& where) {
  return Graph::AddStep(values.size(), [=](v1::Step& step, Operands& in) {
    v1::Select& select = *step.mutable_select();
    for (const Array& value : values) select.add_values(in.Name(value));
    *select.mutable_where() = in.Expression(where);
  });
}

Array Select(const Array& values, const Array& where) { return SelectEach({values}, where)[0]; }

}  // namespace warpmill
