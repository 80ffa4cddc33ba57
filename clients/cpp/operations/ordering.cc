#include "warpmill/operations/ordering.h"

#include "clients/cpp/operations/fields.h"

namespace warpmill {
namespace {

using internal::AddStep;
using internal::Operands;
using internal::Results;

void WriteKey(v1::Sort::Key& field, Operands& in, const SortKey& key) {
  field.set_array(in.Name(key.array));
  field.set_descending(key.descending);
  if (!key.bits) return;
  field.mutable_bits()->set_begin(key.bits->begin);
  field.mutable_bits()->set_end(key.bits->end);
}

void WriteSide(v1::Merge::Side& field, Operands& in, const Keyed& side) {
  field.set_keys(in.Name(side.keys));
  *field.mutable_values() = Names(in, side.values);
}

}  // namespace

Array Sort(const Array& keys, const SortOptions& options) {
  return SortByKey(keys, {}, options).keys;
}

Array ArgSort(const Array& keys, const SortOptions& options) {
  return SortByKey(keys, {}, options).indices;
}

Sorted SortByKey(const Array& keys, const std::vector<Array>& values, const SortOptions& options) {
  const SortedRows rows =
      SortByKeys({{keys, options.descending, options.bits}}, values, options.segments);
  return {rows.keys[0], rows.values, rows.indices};
}

SortedRows SortByKeys(const std::vector<SortKey>& keys, const std::vector<Array>& values,
                      const std::optional<Segments>& segments) {
  Results results(keys.size() + values.size() + 1, [=](v1::Step& step, Operands& in) {
    v1::Sort& sort = *step.mutable_sort();
    for (const SortKey& key : keys) WriteKey(*sort.add_keys(), in, key);
    *sort.mutable_values() = Names(in, values);
    WriteSegments(sort, in, segments);
  });
  return {results.Take(keys.size()), results.Take(values.size()), results.Take()};
}

Top TopK(const Array& array, const Array& k, const TopKOptions& options) {
  Results results(3, [=](v1::Step& step, Operands& in) {
    v1::TopK& top = *step.mutable_top_k();
    top.set_array(in.Name(array));
    *top.mutable_k() = in.Expression(k);
    top.set_lowest(options.lowest);
    WriteSegments(top, in, options.segments);
  });
  return {results.Take(), results.Take(), results.Take()};
}

Array Quantile(const Array& array, const Array& fractions, const QuantileOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::Quantile& quantile = *step.mutable_quantile();
    quantile.set_array(in.Name(array));
    quantile.set_fractions(in.Name(fractions));
    quantile.set_method(static_cast<v1::Quantile::Method>(options.method));
    quantile.set_skip_nan(options.skip_nan);
  });
}

Array SearchSorted(const Array& sorted, const Array& values, const SearchOptions& options) {
  return AddStep([=](v1::Step& step, Operands& in) {
    v1::SearchSorted& search = *step.mutable_search_sorted();
    search.set_sorted(in.Name(sorted));
    search.set_values(in.Name(values));
    search.set_right(options.right);
  });
}

Array IsIn(const Array& values, const Array& candidates) {
  return AddStep([=](v1::Step& step, Operands& in) {
    step.mutable_is_in()->set_values(in.Name(values));
    step.mutable_is_in()->set_candidates(in.Name(candidates));
  });
}

Array Merge(const Array& left, const Array& right) { return MergeByKey({left}, {right}).keys; }

Array SetUnion(const Array& left, const Array& right) {
  return MergeByKey({left}, {right}, MergeMode::kUnion).keys;
}

Array SetIntersection(const Array& left, const Array& right) {
  return MergeByKey({left}, {right}, MergeMode::kIntersection).keys;
}

Array SetDifference(const Array& left, const Array& right) {
  return MergeByKey({left}, {right}, MergeMode::kDifference).keys;
}

Array SetSymmetricDifference(const Array& left, const Array& right) {
  return MergeByKey({left}, {right}, MergeMode::kSymmetricDifference).keys;
}

Keyed MergeByKey(const Keyed& left, const Keyed& right, MergeMode mode) {
  Results results(1 + left.values.size(), [=](v1::Step& step, Operands& in) {
    v1::Merge& merge = *step.mutable_merge();
    WriteSide(*merge.mutable_left(), in, left);
    WriteSide(*merge.mutable_right(), in, right);
    merge.set_mode(static_cast<v1::Merge::Mode>(mode));
  });
  return {results.Take(), results.Take(left.values.size())};
}

}  // namespace warpmill
