// Selects of every type.
#include <cmath>
#include <limits>
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

using enum ref::Comparison;

const std::vector<ref::Comparison> kComparisons = {kEqual,    kLess,    kGreaterEqual,
                                                   kNotEqual, kGreater, kLessEqual};

// With room for every element, a kernel writes straight into the destination; otherwise it may not.
Layout LayoutFor(size_t length, size_t turn) {
  Layout layout = Layout::ForTurn(turn);
  layout.spare = turn % 3 == 0 ? 0 : length;
  return layout;
}

void CheckComparison(const ref::Array& data, ref::Comparison comparison, ref::Constant constant,
                     size_t turn) {
  Trial trial(LayoutFor(data.size(), turn));
  trial.Select(data, comparison, constant);
  trial.Run();
}

// At the type's limits, and just and far past them.
std::vector<ref::Constant> Edges(const ref::Type& type) {
  using Signed = std::numeric_limits<int64_t>;
  if (type.is_float()) {
    return {0.1, -0.0, 1e300, -1e-300, 65520.0, double{INFINITY}, double{NAN}, int64_t{-4}};
  }
  std::vector<ref::Constant> edges = {int64_t{-1}, Signed::min(), Signed::max(), ~uint64_t{0}};
  for (const ref::Real edge :
       {ref::Lowest(type) - 1, ref::Lowest(type), ref::Highest(type), ref::Highest(type) + 1}) {
    if (edge < 0 && edge >= Signed::min()) edges.emplace_back(static_cast<int64_t>(edge));
    if (edge >= 0 && edge < 0x1p64L) edges.emplace_back(static_cast<uint64_t>(edge));
  }
  return edges;
}

class SelectOf : public TypeTest {};
WARPMILL_FOR_TYPES(SelectOf, ref::kTypes);

TEST_P(SelectOf, ByAMaskAtEveryBoundary) {
  size_t turn = SelectOf::turn();
  for (const size_t length : BoundaryLengths(Primitive::kSelect, {type().width})) {
    Trial trial(LayoutFor(length, ++turn));
    trial.Select({Mixed(type(), length)}, Mask(length, turn % 4 == 0 ? 1 : 0.5));
    trial.Run();
  }
}

TEST_P(SelectOf, ByAMaskOfAnyDensity) {
  const ref::Array data = Mixed(type(), kManyTiles);
  const auto runs = [](Draw& d) { return d.index / 40'000 % 2; };
  const auto last = [](Draw& d) -> uint64_t { return d.index + 1 == d.length; };
  size_t turn = SelectOf::turn();
  for (const ref::Array& mask :
       {Mask(kManyTiles, 1), Mask(kManyTiles, 0), Mask(kManyTiles, 1e-4), Mask(kManyTiles, 0.99),
        Generate(ref::kBool, kManyTiles, runs), Generate(ref::kBool, kManyTiles, last)}) {
    Trial trial(LayoutFor(kManyTiles, ++turn));
    trial.Select({data}, mask);
    trial.Run();
  }
}

TEST_P(SelectOf, ByAComparison) {
  for (const ref::Comparison comparison : Variants(kComparisons, 2, turn())) {
    for (const size_t length : kFewLengths) {
      CheckComparison(Mixed(type(), length), comparison, int64_t{1}, turn() + length);
    }
  }
}

TEST_P(SelectOf, ByAComparisonAtEveryBoundary) {
  const ref::Comparison comparison =
      Variants<ref::Comparison>({kLess, kGreaterEqual, kGreater}, 1, turn())[0];
  for (const size_t length : BoundaryLengths(Primitive::kSelect, {type().width})) {
    if (length < 2 * kManyTiles) {
      CheckComparison(Mixed(type(), length), comparison, int64_t{1}, length);
    }
  }
}

TEST_P(SelectOf, ByAConstantAtOrPastTheLimits) {
  ref::Array data = Mixed(type(), 3000);
  data.bits[7] = ref::Encode(type(), 0.1);
  size_t turn = SelectOf::turn();
  for (const ref::Comparison comparison : Variants(kComparisons, 2, turn)) {
    for (const ref::Constant& constant : Edges(type())) {
      CheckComparison(data, comparison, constant, ++turn);
    }
  }
}

TEST_P(SelectOf, ByAFraction) {
  for (const ref::Comparison comparison : Variants(kComparisons, 1, turn())) {
    for (const double bound : {0.5, -2.5, 3.0, 0x1p63}) {
      CheckComparison(Mixed(type(), 3000), comparison, bound, turn());
    }
  }
}

TEST(SelectOfSeveral, ArraysOfDifferentWidths) {
  for (const size_t length : BoundaryLengths(Primitive::kSelect, {8})) {
    if (length > 2 * kManyTiles) continue;
    Trial trial(LayoutFor(length, length));
    trial.Select({Mixed(ref::kInt8, length), Mixed(ref::kFloat64, length),
                  Mixed(ref::kFloat16, length), Mixed(ref::kUint32, length)},
                 Mask(length, 0.3));
    trial.Run();
  }
}

TEST(SelectOfSeveral, ArraysOfEveryType) {
  std::vector<ref::Array> arrays;
  for (const ref::Type& type : ref::kTypes) arrays.push_back(Mixed(type, 70'001));
  Trial trial({});
  trial.Select(arrays, Mask(70'001, 0.6));
  trial.Run();
}

}  // namespace
}  // namespace warpmill::conformance
