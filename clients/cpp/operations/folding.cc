#include "warpmill/operations/folding.h"

#include "clients/cpp/operations/fields.h"

namespace warpmill {
namespace {

using internal::AddStep;
using internal::Operands;
using internal::Results;

// The fields that a reduction and a scan have in common.
template <class Message, class Options>
void WriteFold(Message& fold, Operands& in, const Array& array, Operator op,
               const Options& options) {
  fold.set_array(in.Name(array));
  fold.set_operator_(static_cast<v1::Operator>(op));
  fold.set_type(internal::ToWire(options.type));
  fold.set_skip_nan(options.skip_nan);
  if (options.initial) *fold.mutable_initial() = in.Expression(*options.initial);
  WriteSegments(fold, in, options.segments);
}

internal::WriteStep Reduction(const Array& array, Operator op, const ReduceOptions& options) {
  return [=](v1::Step& step, Operands& in) {
    WriteFold(*step.mutable_reduce(), in, array, op, options);
  };
}

Found FindExtreme(const Array& array, Operator op, const ReduceOptions& options) {
  Results results(2, Reduction(array, op, options));
  return {results.Take(), results.Take()};
}

}  // namespace

Array Reduce(const Array& array, Operator op, const ReduceOptions& options) {
  return AddStep(Reduction(array, op, options));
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

Array Mean(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kMean, options);
}

Array Count(const Array& array, const ReduceOptions& options) {
  return Reduce(array, Operator::kCount, options);
}

Found ArgMin(const Array& array, const ReduceOptions& options) {
  return FindExtreme(array, Operator::kArgMin, options);
}

Found ArgMax(const Array& array, const ReduceOptions& options) {
  return FindExtreme(array, Operator::kArgMax, options);
}

Array Scan(const Array& array, Operator op, const ScanOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Scan& scan = *step.mutable_scan();
    WriteFold(scan, in, array, op, options);
    scan.set_exclusive(options.exclusive);
    scan.set_reverse(options.reverse);
  });
}

Array CumulativeSum(const Array& array, const ScanOptions& options) {
  return Scan(array, Operator::kSum, options);
}

std::vector<Array> ScanByKey(const Array& keys, const std::vector<Array>& values, Operator op,
                             ScanOptions options) {
  options.segments = Segments::ByKeys({keys});
  std::vector<Array> scans = values;
  for (Array& column : scans) column = Scan(column, op, options);
  return scans;
}

Array AdjacentDifference(const Array& array) {
  return AddStep([=](v1::Step& step, Operands& in) {
    step.mutable_adjacent_difference()->set_array(in.Name(array));
  });
}

}  // namespace warpmill
