// Steps that make, pick and move elements.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "tests/reference/steps.h"

namespace warpmill::reference {
namespace {

constexpr Real kLongest = 0x1p36L;

// Zero, after a fault.
int64_t CheckedLength(Scope& scope, Real length) {
  const bool allowed = scope.Require(length >= 0 && length <= kLongest, "a length out of range");
  return allowed ? static_cast<int64_t>(length) : 0;
}

Rows RowsWhere(const Array& mask, bool truth) {
  Rows rows;
  for (int64_t i = 0; i < std::ssize(mask.bits); ++i) {
    if ((mask[i] != 0) == truth) rows.push_back(i);
  }
  return rows;
}

// The rows that `indices` stand for, of which none is out of range.
Rows Resolve(Scope& scope, const Array& indices, size_t length) {
  Rows rows;
  for (size_t i = 0; i < indices.size(); ++i) {
    const Real row = indices[i] < 0 ? indices[i] + length : indices[i];
    if (!scope.Require(row >= 0 && row < length, "an index out of range")) return {};
    rows.push_back(static_cast<int64_t>(row));
  }
  return rows;
}

// Broadcasts `values` with one array more, which it gives apart.
std::pair<std::vector<Array>, Array> Beside(Scope& scope, const Values& values, const Value& more) {
  std::vector<Array> arrays = scope.Broadcast(Join(values, {more}));
  Array last = std::move(arrays.back());
  arrays.pop_back();
  return {std::move(arrays), std::move(last)};
}

uint64_t SplitMix(uint64_t state) {
  uint64_t z = state + 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

Array RandomBits(uint64_t seed, size_t length) {
  Array array{kUint64};
  for (uint64_t i = 0; i < length; ++i) {
    array.bits.push_back(SplitMix(SplitMix(seed) + i * 0x9e3779b97f4a7c15));
  }
  return array;
}

Array FloatRange(Scope& scope, double start, double stop, double step) {
  const double count = std::ceil((stop - start) / step);
  Array array{kFloat64};
  for (int64_t i = 0, end = CheckedLength(scope, count < 0 ? 0 : count); i < end; ++i) {
    array.bits.push_back(Encode(kFloat64, start + static_cast<double>(i) * step));
  }
  return array;
}

Rows IntegerRange(Real start, Real stop, Real step) {
  Rows rows;
  for (int64_t i = 0;; ++i) {
    const Real at = start + step * static_cast<Real>(i);
    if (step > 0 ? at >= stop : at <= stop) break;
    rows.push_back(static_cast<int64_t>(at));
  }
  return rows;
}

}  // namespace

Values Run(Scope& scope, const v1::Slice& step) {
  const Array array = scope.Named(step.array()).array;
  const Real length = array.size();
  const Real stride = step.has_step() ? scope.Number(step.step()) : 1;
  if (!scope.Require(stride != 0, "a step of zero")) return {};
  const Real lowest = stride > 0 ? 0 : -1;
  const Real highest = lowest + length;
  const auto bound = [&](const v1::Expression& expression) {
    const Real given = scope.Number(expression);
    return std::clamp(given < 0 ? given + length : given, lowest, highest);
  };
  const Real start = step.has_start() ? bound(step.start()) : stride > 0 ? lowest : highest;
  const Real stop = step.has_stop() ? bound(step.stop()) : stride > 0 ? highest : lowest;
  return {Take(array, IntegerRange(start, stop, stride))};
}

Values Run(Scope& scope, const v1::Arange& step) {
  const Array start = step.has_start() ? scope.Evaluate(step.start()).array : Indices({0});
  const Array stop = scope.Evaluate(step.stop()).array;
  const Array stride = step.has_step() ? scope.Evaluate(step.step()).array : Indices({1});
  if (!scope.Require(stride[0] != 0, "a step of zero")) return {};
  Array array{kInt64};
  if (start.type.is_float() || stop.type.is_float() || stride.type.is_float()) {
    array = FloatRange(scope, start[0], stop[0], stride[0]);
  } else if (scope.Require((stop[0] - start[0]) / stride[0] <= kLongest, "too many elements")) {
    array = Indices(IntegerRange(start[0], stop[0], stride[0]));
  }
  return {step.type() == v1::TYPE_UNSPECIFIED ? array
                                              : scope.Convert(array, FromWire(step.type()))};
}

Values Run(Scope& scope, const v1::Fill& step) {
  const Rows first(CheckedLength(scope, scope.Number(step.length())));
  return {Answer::Computed(Take(scope.Evaluate(step.value()).array, first))};
}

Values Run(Scope& scope, const v1::Random& step) {
  const Type& type = FromWire(step.type());
  Array array = RandomBits(step.seed(), CheckedLength(scope, scope.Number(step.length())));
  array.type = type;
  if (step.has_below()) {
    const Array below = scope.Convert(scope.Evaluate(step.below()), type);
    if (!scope.Require(below[0] > 0, "nothing to draw from")) return {};
    for (uint64_t& bits : array.bits) bits %= below.bits[0];
    return {array};
  }
  const int kept = type.is_float() ? type.fraction_bits + 1 : type == kBool ? 1 : type.bits();
  for (uint64_t& bits : array.bits) {
    bits >>= 64 - kept;
    if (type.is_float()) bits = Encode(type, std::ldexp(Real(bits), -kept));
  }
  return {array};
}

Values Run(Scope& scope, const v1::Shuffle& step) {
  const std::vector<Array> values = scope.Broadcast(scope.Named(step.values()));
  const Array draws = RandomBits(step.seed(), values[0].size());
  return TakeEach(values, SortRows(Range(0, std::ssize(draws.bits)), draws));
}

Values Run(Scope& scope, const v1::Select& step) {
  const auto [values, mask] =
      Beside(scope, scope.Named(step.values()), scope.Evaluate(step.where()));
  return TakeEach(values, RowsWhere(mask, true));
}

Values Run(Scope& scope, const v1::Partition& step) {
  const auto [values, mask] =
      Beside(scope, scope.Named(step.values()), scope.Evaluate(step.where()));
  return Join(TakeEach(values, RowsWhere(mask, true)), TakeEach(values, RowsWhere(mask, false)));
}

Values Run(Scope& scope, const v1::Nonzero& step) {
  return {Indices(RowsWhere(scope.Evaluate(step.where()).array, true))};
}

Values Run(Scope& scope, const v1::Find& step) {
  const Rows rows = RowsWhere(scope.Evaluate(step.where()).array, true);
  return {Value(Indices({rows.empty() ? -1 : rows[0]}), true)};
}

Values Run(Scope& scope, const v1::Gather& step) {
  const Array array = scope.Named(step.array()).array;
  const Value indices = scope.Named(step.indices());
  return {Value(Take(array, Resolve(scope, indices.array, array.size())), indices.scalar)};
}

Values Run(Scope& scope, const v1::Scatter& step) {
  Array array = scope.Named(step.array()).array;
  Value values = scope.Evaluate(step.values());
  const bool exact = values.array.type == array.type && values.up_to.empty();
  values.array = scope.Convert(values, array.type);
  const std::vector<Array> writes = scope.Broadcast({scope.Named(step.indices()), values});
  const Rows rows = Resolve(scope, writes[0], array.size());
  for (size_t i = 0; i < rows.size(); ++i) array.bits[rows[i]] = writes[1].bits[i];
  return {exact ? Answer(array) : Answer::Computed(array)};
}

Values Run(Scope& scope, const v1::Concat& step) {
  const Values parts = scope.Named(step.arrays());
  std::vector<Type> types;
  types.reserve(parts.size());
  for (const Value& part : parts) types.push_back(part.array.type);
  const Type type = CommonType(types);
  Answer whole = Array{type};
  for (const Value& part : parts) {
    whole.Append(part.array.type == type ? part.array : Answer::Computed(Cast(part.array, type)));
  }
  return {whole};
}

Values Run(Scope& scope, const v1::Repeat& step) {
  const auto [values, counts] =
      Beside(scope, scope.Named(step.values()), scope.Evaluate(step.counts()));
  Real total = 0;
  for (size_t i = 0; i < counts.size(); ++i) total += CheckedLength(scope, counts[i]);
  CheckedLength(scope, total);
  if (scope.fault()) return {};
  Rows rows;
  for (int64_t i = 0; i < std::ssize(counts.bits); ++i) rows.insert(rows.end(), counts.bits[i], i);
  return TakeEach(values, rows);
}

}  // namespace warpmill::reference
