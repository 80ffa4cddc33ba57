#include "warpmill/operations/moving.h"

#include "clients/cpp/operations/fields.h"

namespace warpmill {

using internal::AddStep;
using internal::Graph;
using internal::Operands;

Array Length(const Array& array) { return Graph::AddLength(array); }

Array Slice(const Array& array, const SliceOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Slice& slice = *step.mutable_slice();
    slice.set_array(in.Name(array));
    if (options.start) *slice.mutable_start() = in.Expression(*options.start);
    if (options.stop) *slice.mutable_stop() = in.Expression(*options.stop);
    if (options.step) *slice.mutable_step() = in.Expression(*options.step);
  });
}

Array Reverse(const Array& array) { return Slice(array, {.step = -1}); }

Array Arange(const Array& stop, const ArangeOptions& options) { return Arange(0, stop, options); }

Array Arange(const Array& start, const Array& stop, const ArangeOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Arange& arange = *step.mutable_arange();
    *arange.mutable_start() = in.Expression(start);
    *arange.mutable_stop() = in.Expression(stop);
    if (options.step) *arange.mutable_step() = in.Expression(*options.step);
    arange.set_type(internal::ToWire(options.type));
  });
}

Array Fill(const Array& value, const Array& length) {
  return AddStep([=](v1::Step& step, Operands& in) {
    *step.mutable_fill()->mutable_value() = in.Expression(value);
    *step.mutable_fill()->mutable_length() = in.Expression(length);
  });
}

Array Random(Type type, const Array& length, const RandomOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Random& random = *step.mutable_random();
    random.set_seed(options.seed);
    random.set_type(internal::ToWire(type));
    *random.mutable_length() = in.Expression(length);
    if (options.below) *random.mutable_below() = in.Expression(*options.below);
  });
}

Array Shuffle(const Array& values, uint64_t seed) { return ShuffleEach({values}, seed)[0]; }

std::vector<Array> ShuffleEach(const std::vector<Array>& values, uint64_t seed) {
  return Graph::AddStep(values.size(), [=](v1::Step& step, Operands& in) {
    *step.mutable_shuffle()->mutable_values() = Names(in, values);
    step.mutable_shuffle()->set_seed(seed);
  });
}

Array Select(const Array& values, const Array& where) { return SelectEach({values}, where)[0]; }

std::vector<Array> SelectEach(const std::vector<Array>& values, const Array& where) {
  return Graph::AddStep(values.size(), [=](v1::Step& step, Operands& in) {
    *step.mutable_select()->mutable_values() = Names(in, values);
    *step.mutable_select()->mutable_where() = in.Expression(where);
  });
}

Partitioned Partition(const Array& values, const Array& where) {
  return PartitionEach({values}, where)[0];
}

std::vector<Partitioned> PartitionEach(const std::vector<Array>& values, const Array& where) {
  const size_t count = values.size();
  const auto results = Graph::AddStep(2 * count, [=](v1::Step& step, Operands& in) {
    *step.mutable_partition()->mutable_values() = Names(in, values);
    *step.mutable_partition()->mutable_where() = in.Expression(where);
  });
  std::vector<Partitioned> parts;
  parts.reserve(count);
  for (size_t i = 0; i < count; ++i) parts.push_back({results[i], results[count + i]});
  return parts;
}

Array Nonzero(const Array& where) {
  return AddStep([=](v1::Step& step, Operands& in) {
    *step.mutable_nonzero()->mutable_where() = in.Expression(where);
  });
}

Array Find(const Array& where) {
  return AddStep([=](v1::Step& step, Operands& in) {
    *step.mutable_find()->mutable_where() = in.Expression(where);
  });
}

Array Mismatch(const Array& a, const Array& b) { return Find(a != b); }

Array Gather(const Array& array, const Array& indices) {
  return AddStep([=](v1::Step& step, Operands& in) {
    step.mutable_gather()->set_array(in.Name(array));
    step.mutable_gather()->set_indices(in.Name(indices));
  });
}

Array Scatter(const Array& array, const Array& indices, const Array& values) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Scatter& scatter = *step.mutable_scatter();
    scatter.set_array(in.Name(array));
    scatter.set_indices(in.Name(indices));
    *scatter.mutable_values() = in.Expression(values);
  });
}

Array Concat(const std::vector<Array>& arrays) {
  return AddStep([=](v1::Step& step, Operands& in) {
    *step.mutable_concat()->mutable_arrays() = Names(in, arrays);
  });
}

Array Repeat(const Array& values, const Array& counts) { return RepeatEach({values}, counts)[0]; }

std::vector<Array> RepeatEach(const std::vector<Array>& values, const Array& counts) {
  return Graph::AddStep(values.size(), [=](v1::Step& step, Operands& in) {
    *step.mutable_repeat()->mutable_values() = Names(in, values);
    *step.mutable_repeat()->mutable_counts() = in.Expression(counts);
  });
}

}  // namespace warpmill
