// Selects of every type.
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/data.h"
#include "tests/conformance/functions.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

// With room for every element, a kernel writes straight into the destination; otherwise it may not.
Layout LayoutFor(size_t length, size_t turn) {
  Layout layout = Layout::ForTurn(turn);
  layout.spare = turn % 3 == 0 ? 0 : length;
  return layout;
}

void CheckComparison(const ref::Array& data, const Binary& comparison, const Array& constant,
                     size_t turn) {
  Trial trial(LayoutFor(data.size(), turn));
  const Array x = trial.Input(data);
  trial.Check({Select(x, comparison.apply(x, constant))},
              absl::StrCat(comparison.name, " of ", data.size(), ", turn ", turn));
  trial.Run();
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
  for (const Binary& comparison : Variants(Comparisons(), 2, turn())) {
    for (const size_t length : kFewLengths) {
      CheckComparison(Mixed(type(), length), comparison, 1, turn() + length);
    }
  }
}

TEST_P(SelectOf, ByAComparisonAtEveryBoundary) {
  const Binary comparison = Variants(Comparisons(), 2, turn())[1];
  for (const size_t length : BoundaryLengths(Primitive::kSelect, {type().width})) {
    if (length < 2 * kManyTiles) {
      CheckComparison(Mixed(type(), length), comparison, 1, length);
    }
  }
}

TEST_P(SelectOf, ByAConstantAtOrPastTheLimits) {
  ref::Array data = Mixed(type(), 3000);
  data.bits[7] = ref::Encode(type(), 0.1);
  size_t turn = SelectOf::turn();
  for (const Binary& comparison : Variants(Comparisons(), 2, turn)) {
    for (const Array& constant : EdgeConstants(type())) {
      CheckComparison(data, comparison, constant, ++turn);
    }
  }
}

TEST_P(SelectOf, ByAFraction) {
  for (const Binary& comparison : Variants(Comparisons(), 1, turn())) {
    for (const double bound : {0.5, -2.5, 3.0, 0x1p63}) {
      CheckComparison(Mixed(type(), 3000), comparison, bound, turn());
    }
  }
}

class PartitionOf : public TypeTest {};
WARPMILL_FOR_TYPES(PartitionOf, kOneOfEachWidth);

TEST_P(PartitionOf, ByAMaskAtEveryBoundary) {
  size_t turn = PartitionOf::turn();
  for (const size_t length : BoundaryLengths(Primitive::kSelect, {type().width})) {
    if (++turn % 4 != 0 && length > kManyTiles) continue;
    Trial trial(LayoutFor(length, turn));
    const double density = turn % 5 == 0 ? 0.001 : turn % 5 == 1 ? 0.999 : 0.5;
    const Partitioned parts =
        Partition(trial.Input(Mixed(type(), length)), trial.Input(Mask(length, density)));
    trial.Check({parts.selected, parts.rejected});
    trial.Run();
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
