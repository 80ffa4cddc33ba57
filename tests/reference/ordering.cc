// Steps that put elements in order, or need them in order.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <vector>

#include "tests/reference/operations.h"
#include "tests/reference/steps.h"

namespace warpmill::reference {
namespace {

// What a sort compares of a key.
Array Compared(Array array, const v1::Sort::Key& key) {
  if (!key.has_bits()) return array;
  const uint64_t kept = ~uint64_t{0} >> (64 - key.bits().end()) & ~uint64_t{0}
                                                                      << key.bits().begin();
  for (uint64_t& bits : array.bits) bits &= kept;
  return array;
}

// Adds `rows` of a segment to `indices`, counted from its start.
void AppendWithin(const Rows& segment, const Rows& rows, Rows& indices) {
  for (const int64_t row : rows) indices.push_back(row - segment[0]);
}

std::vector<Real> Numbers(const Array& array) {
  std::vector<Real> numbers(array.size());
  for (size_t i = 0; i < array.size(); ++i) numbers[i] = array[i];
  return numbers;
}

// NumPy's interpolation, which works from the nearer end.
double Between(double a, double b, double share) {
  return share < 0.5 ? a + (b - a) * share : b - (b - a) * (1 - share);
}

// `sorted` is not empty.
double QuantileOf(const std::vector<Real>& sorted, double fraction, v1::Quantile::Method method) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto at = [&](double index) -> double {
    return sorted[std::min(static_cast<size_t>(index), sorted.size() - 1)];
  };
  const double below = std::floor(position);
  if (method == v1::Quantile::LOWER) return at(below);
  if (method == v1::Quantile::HIGHER) return at(std::ceil(position));
  if (method == v1::Quantile::NEAREST) return at(std::nearbyint(position));
  // Here NumPy would make a NaN of an infinity.
  if (position == below || at(below) == at(below + 1)) return at(below);
  return Between(at(below), at(below + 1), method == v1::Quantile::LINEAR ? position - below : 0.5);
}

// The `matched` rows of one side of a Merge, or its `unmatched` ones, or both, counted from
// `start`.
Rows Kept(const std::vector<Real>& side, const std::vector<Real>& other, bool matched,
          bool unmatched, int64_t start) {
  Rows rows;
  for (auto key = side.begin(); key != side.end(); ++key) {
    const auto rank = key - std::lower_bound(side.begin(), key, *key, Precedes);
    const auto [first, last] = std::equal_range(other.begin(), other.end(), *key, Precedes);
    if (rank < last - first ? matched : unmatched) rows.push_back(start + (key - side.begin()));
  }
  return rows;
}

}  // namespace

Rows SortRows(const Rows& rows, const Array& keys, bool descending) {
  Rows sorted;
  sorted.reserve(rows.size());
  for (const uint64_t index : ArgSort(Take(keys, rows), descending).bits) {
    sorted.push_back(rows[index]);
  }
  return sorted;
}

Values Run(Scope& scope, const v1::Sort& step) {
  Values named;
  for (const v1::Sort::Key& key : step.keys()) named.push_back(scope.Named(key.array()));
  const std::vector<Array> arrays = scope.Broadcast(Join(named, scope.Named(step.values())));
  std::vector<Array> compared;
  for (const v1::Sort::Key& key : step.keys())
    compared.push_back(Compared(arrays[compared.size()], key));

  const bool alone = step.keys_size() == 1 && !scope.WantsSeveral();
  Array lone_keys{arrays[0].type};
  Rows order;
  Rows indices;
  for (const Rows& segment : scope.Cut(step.segments(), arrays[0].size())) {
    Rows rows = segment;
    for (int i = step.keys_size(); i-- > 0;) {
      rows = SortRows(rows, compared[i], step.keys(i).descending());
    }
    if (alone) Append(BreakTies(Take(arrays[0], rows), step.keys(0).descending()), lone_keys);
    order.insert(order.end(), rows.begin(), rows.end());
    AppendWithin(segment, rows, indices);
  }
  if (alone) return {lone_keys};
  return Join(TakeEach(arrays, order), {Indices(indices)});
}

Values Run(Scope& scope, const v1::TopK& step) {
  const Array array = scope.Named(step.array()).array;
  const Real k = scope.Number(step.k());
  if (!scope.Require(k >= 0, "a negative k")) return {};
  Rows top;
  Rows indices;
  Rows offsets = {0};
  for (const Rows& segment : scope.Cut(step.segments(), array.size())) {
    Rows rows = SortRows(segment, array, !step.lowest());
    if (k < rows.size()) rows.resize(static_cast<size_t>(k));
    top.insert(top.end(), rows.begin(), rows.end());
    AppendWithin(segment, rows, indices);
    offsets.push_back(std::ssize(top));
  }
  return {Take(array, top), Indices(indices), Indices(offsets)};
}

Values Run(Scope& scope, const v1::Quantile& step) {
  const Array array = scope.Named(step.array()).array;
  const Value fractions = scope.Named(step.fractions());
  scope.Require(array.size() > 0, "a quantile of nothing");
  std::vector<Real> sorted = Numbers(Take(array, ArgSort(array, false)));
  const size_t nans = std::erase_if(sorted, [](Real value) { return std::isnan(value); });
  if (nans > 0 && !step.skip_nan()) sorted.clear();

  Answer answer = Array{kFloat64};
  for (const Real fraction : Numbers(fractions.array)) {
    if (!scope.Require(fraction >= 0 && fraction <= 1, "a fraction out of range")) return {};
    const Real quantile = sorted.empty() ? kNan : QuantileOf(sorted, fraction, step.method());
    // Zeros tie, so either may be found.
    const bool either_zero = quantile == 0 && array.type.is_float();
    answer.array.bits.push_back(Encode(kFloat64, either_zero ? -0.0 : quantile));
    answer.up_to.push_back(Encode(kFloat64, either_zero ? 0.0 : quantile));
  }
  return {Value(answer, fractions.scalar)};
}

Values Run(Scope& scope, const v1::Unique& step) {
  const Array array = scope.Named(step.array()).array;
  Rows first;
  Rows counts;
  Rows inverse(array.size());
  for (const Rows& rows : SplitRuns(SortRows(Range(0, std::ssize(inverse)), array), {array})) {
    for (const int64_t row : rows) inverse[row] = std::ssize(first);
    first.push_back(rows[0]);
    counts.push_back(std::ssize(rows));
  }
  return {Take(array, first), Indices(counts), Indices(first), Indices(inverse)};
}

Values Run(Scope& scope, const v1::SearchSorted& step) {
  const Array given = scope.Named(step.sorted()).array;
  const Value values = scope.Named(step.values());
  const Type type = CommonType(given.type, values.array.type);
  const std::vector<Real> sorted = Numbers(Cast(given, type));
  Rows places;
  for (const Real value : Numbers(Cast(values.array, type))) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value, Precedes);
    places.push_back((step.right() ? last : first) - sorted.begin());
  }
  return {Value(Indices(places), values.scalar)};
}

Values Run(Scope& scope, const v1::IsIn& step) {
  const Value values = scope.Named(step.values());
  const Array candidates = scope.Named(step.candidates()).array;
  const std::optional<Type> type = ComparedAs(values.array.type, candidates.type);
  std::set<Real> known;
  for (const Real candidate : Numbers(type ? Cast(candidates, *type) : candidates)) {
    if (!std::isnan(candidate)) known.insert(candidate);
  }
  Array found{kBool};
  for (const Real value : Numbers(type ? Cast(values.array, *type) : values.array)) {
    found.bits.push_back(!std::isnan(value) && known.contains(value) ? 1 : 0);
  }
  return {Value(found, values.scalar)};
}

Values Run(Scope& scope, const v1::Merge& step) {
  const auto columns = [&](const v1::Merge::Side& side) {
    return scope.Broadcast(Join({scope.Named(side.keys())}, scope.Named(side.values())));
  };
  const std::vector<Array> left = columns(step.left());
  const std::vector<Array> right = columns(step.right());
  std::vector<Array> both;
  for (size_t i = 0; i < left.size(); ++i) {
    both.push_back(Cast(left[i], CommonType(left[i].type, right[i].type)));
    Append(Cast(right[i], both[i].type), both[i]);
  }

  using Merge = v1::Merge;
  const Merge::Mode mode = step.mode();
  const std::vector<Real> left_keys = Numbers(Cast(left[0], both[0].type));
  const std::vector<Real> right_keys = Numbers(Cast(right[0], both[0].type));
  Rows rows = Kept(left_keys, right_keys,
                   /*matched=*/mode != Merge::DIFFERENCE && mode != Merge::SYMMETRIC_DIFFERENCE,
                   /*unmatched=*/mode != Merge::INTERSECTION, 0);
  const Rows more = Kept(right_keys, left_keys, /*matched=*/mode == Merge::MERGE,
                         /*unmatched=*/mode != Merge::INTERSECTION && mode != Merge::DIFFERENCE,
                         std::ssize(left_keys));
  rows.insert(rows.end(), more.begin(), more.end());

  Values results = TakeEach(both, SortRows(rows, both[0]));
  for (size_t i = 0; i < left.size(); ++i) {
    if (left[i].type != right[i].type) results[i] = Answer::Computed(results[i].array);
  }
  return results;
}

}  // namespace warpmill::reference
