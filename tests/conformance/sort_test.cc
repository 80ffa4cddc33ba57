// Sorts of every type, and of keys that are hard to divide evenly.
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

// The reference takes seconds for a long sort, so the types of one width share those among them.
bool TakesTurn(size_t length, size_t turn) { return length < kManyTiles || turn % 3 == 0; }

class SortOf : public TypeTest {};
WARPMILL_FOR_TYPES(SortOf, ref::kTypes);

TEST_P(SortOf, KeysAndIndicesAtEveryBoundary) {
  size_t turn = SortOf::turn();
  for (const size_t length : BoundaryLengths(Primitive::kSort, {type().width})) {
    if (!TakesTurn(length, ++turn)) continue;
    const SortTrials sorts(Mixed(type(), length), turn % 2 == 0);
    sorts.Keys(Layout::ForTurn(turn));
    sorts.Indices(Layout::ForTurn(turn + 1));
  }
}

TEST_P(SortOf, EveryPayloadInBothDirections) {
  const ref::Type one_of_each_width[] = {turn() % 2 == 0 ? ref::kBool : ref::kInt8, ref::kBFloat16,
                                         ref::kFloat32, ref::kUint64};
  size_t turn = SortOf::turn();
  for (const size_t length : kFewLengths) {
    for (const bool descending : {false, true}) {
      const SortTrials sorts(Mixed(type(), length), descending);
      sorts.Keys(Layout::ForTurn(++turn));
      sorts.Indices(Layout::ForTurn(++turn));
      std::vector<ref::Array> values;
      for (const ref::Type& value : one_of_each_width) {
        values.push_back(Mixed(value, length, 1));
        sorts.Values({values.back()}, Layout::ForTurn(++turn));
      }
      sorts.Values(values, Layout::ForTurn(++turn), /*and_indices=*/descending);
    }
  }
}

TEST_P(SortOf, NarrowPayloadsThroughBuckets) {
  const size_t length = TooManyToMerge(type().width);
  SortTrials(Mixed(type(), length), turn() % 2 == 0)
      .Values({Mixed(turn() % 2 == 0 ? ref::kInt8 : ref::kBFloat16, length, 1)}, {});
}

TEST_P(SortOf, PairsAtEveryBoundary) {
  const ref::Type value = turn() % 2 == 0 ? ref::kFloat32 : ref::kUint64;
  size_t turn = SortOf::turn();
  for (const size_t length : BoundaryLengths(Primitive::kSort, {type().width})) {
    if (!TakesTurn(length, ++turn + 1)) continue;
    SortTrials(Mixed(type(), length, 2), length % 2 == 0)
        .Values({Mixed(value, length, 3)}, Layout::ForTurn(turn));
  }
}

class SortOfHardKeys : public testing::TestWithParam<Distribution> {
 protected:
  // Runs on every `step`th type that suits the distribution. Which those are differs among
  // distributions and lengths, and so does the direction.
  static void Run(std::vector<ref::Type> types, size_t length, size_t step) {
    const Distribution& distribution = GetParam();
    std::erase_if(
        types, [&](const ref::Type& type) { return distribution.floats_only && !type.is_float(); });
    size_t turn = distribution.name.size() + distribution.name[0] + length % 7;
    for (size_t i = turn % std::min(step, types.size()); i < types.size(); i += step) {
      const SortTrials sorts(Generate(types[i], length, distribution.element), ++turn % 2 == 0);
      sorts.Keys({.input_offset = turn % 3});
      sorts.Indices({.output = Home::kOrdinary});
      sorts.Values({Generate(ref::kUint32, length, [](Draw& d) { return d.Bits(); }, 1)}, {});
    }
  }

  inline static const std::vector<ref::Type> kAll = {
      ref::kUint8,  ref::kInt16,   ref::kFloat16, ref::kBFloat16, ref::kInt32,
      ref::kUint32, ref::kFloat32, ref::kInt64,   ref::kUint64,   ref::kFloat64};
  inline static const std::vector<ref::Type> kWide = {ref::kUint32, ref::kFloat32, ref::kInt64,
                                                      ref::kFloat64};
};
INSTANTIATE_TEST_SUITE_P(, SortOfHardKeys,
                         testing::ValuesIn(Distributions().begin(), Distributions().end()),
                         testing::PrintToStringParamName());

TEST_P(SortOfHardKeys, Thousands) {
  Run(kAll, 10'000, 1);
  Run(kAll, 100'000, OnGpu() ? 1 : 2);
}

TEST_P(SortOfHardKeys, Millions) {
  Run(kWide, 1'000'000, 4);
  if (!OnGpu()) return;
  Run({ref::kInt16, ref::kFloat16, ref::kBFloat16}, TooManyToMerge(2), 1);
  Run(kWide, TooManyToMerge(8), 1);
  Run(kWide, 3'141'592, 2);
}

// Too many codes to count on chip, in no order and in runs, and more strays than a block can sort.
TEST(SortByCounting, AWideRangeWithStrays) {
  const size_t length = OnGpu() ? 24'000'001 : 50'001;
  for (const bool in_runs : {false, true}) {
    const auto key = [&](Draw& d) {
      const uint64_t near = in_runs ? d.index / 77 : d.Below(300'000);
      return d.Below(1000) == 0 ? d.Bits() >> 1 : near - 1000;
    };
    SortTrials(Generate(ref::kInt64, length, key), in_runs).Keys({});
  }
}

TEST(SortMemory, KeysAloneTakeLittleMoreThanTwiceTheirSize) {
  for (const ref::Type& type : {ref::kUint32, ref::kFloat64}) {
    for (const size_t length : {1'000'000, 2'500'000}) {
      const SortTrials sorts(Mixed(type, length), false);
      for (const Home home : {Home::kShared, Home::kResident}) {
        const int64_t peak = sorts.Keys({.input = home, .output = home}).peak_bytes;
        EXPECT_LE(peak, 2.1 * static_cast<double>(length) * type.width) << length << " " << type;
      }
    }
  }
}

}  // namespace
}  // namespace warpmill::conformance
