// What is built on sorting and searching.
#include <array>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/sweep.h"

namespace warpmill::conformance {
namespace {

const std::vector<bool> kBothWays = {false, true};

void CheckAll(Trial& trial, const SortedRows& rows) {
  trial.Check(rows.keys, "keys");
  trial.Check(rows.values, "values");
  trial.Check({rows.indices});
}

void CheckAll(Trial& trial, const Top& top, const std::string& what) {
  trial.Check({top.values, top.indices, top.offsets}, what);
}

Array SortedInput(Case& c, const ref::Type& type, size_t length, size_t distinct, uint64_t seed) {
  return c.Input(Ordered(Tied(type, length, distinct, seed)));
}

TEST(Sorts, ByTwoKeysOfAnyTypes) {
  for (const ref::Type& first : SomeTypes(ref::kTypes, 1)) {
    for (size_t turn = 0; const ref::Type& second : SomeTypes(ref::kTypes, 2)) {
      SCOPED_TRACE(absl::StrCat(first.name, " then ", second.name));
      Trial trial({});
      ++turn;
      const std::vector<SortKey> keys = {{trial.Input(Tied(first, 500, 12)), turn % 2 == 0},
                                         {trial.Input(Tied(second, 500, 12, 1)), turn % 4 < 2}};
      trial.Check(SortByKeys(keys).keys, "keys alone");
      if (!OnGpu()) CheckAll(trial, SortByKeys(keys));
      trial.Run();
    }
  }
}

TEST(Sorts, BySeveralKeysWithValues) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const bool descending : c.Some(kBothWays)) {
      const Array last = c.Tied(10);
      CheckAll(c, SortByKeys({{c.Tied(100'000), descending},
                              {c.Tied(100'000, ref::kFloat64), !descending},
                              {c.Tied(100'000, c.Partner())},
                              {last, descending}},
                             {c.Mixed(), last}));
    }
  });
}

TEST(Sorts, OnARangeOfBits) {
  Sweep(ref::kIntegerTypes, 2, [](Case& c) {
    const auto width = static_cast<uint32_t>(c.type.bits());
    const std::vector<BitRange> ranges = {{width - 3, width}, {1, width - 1}, {0, 1},
                                          {0, width},         {2, 7},         {width - 1, width}};
    for (const BitRange& bits : c.Some(ranges)) {
      for (const bool descending : c.Some(kBothWays)) {
        const SortOptions options = {.descending = descending, .bits = bits};
        c.Check({Sort(c.Mixed(), options), ArgSort(c.Mixed(), options)},
                absl::StrCat(bits.begin, " to ", bits.end));
      }
    }
  });
}

TEST(Sorts, ByTwoRangesOfOneKey) {
  Sweep(ref::kIntegerTypes, 1, [](Case& c) {
    const Array x = c.Mixed();
    CheckAll(c, SortByKeys({{x, true, BitRange{0, 2}}, {x, false, BitRange{4, 8}}}));
  });
}

TEST(Sorts, OfSegments) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const Segments::Kind kind : c.Some(kSegmentKinds)) {
      for (const bool descending : c.Some(kBothWays)) {
        const SortOptions options = {.descending = descending, .segments = c.Segmented(kind)};
        c.Check({Sort(c.Tied(50), options), ArgSort(c.Tied(50), options)});
      }
    }
  });
}

// A warp sorts several short segments at once, and blocks of two sizes the longer ones.
TEST(Sorts, OfSegmentsOfEveryLength) {
  std::vector<ref::Real> ends = {0};
  for (int i = 0; i < 900; ++i) ends.push_back(ends.back() + (i < 600 ? i / 2 : i * 37 % 70));
  for (const int length : {1151, 1152, 1153, 1280, 1281, 9216, 9217, 10240, 10241}) {
    ends.push_back(ends.back() + length);
  }
  for (const ref::Type& type : {ref::kFloat32, ref::kInt64}) {
    Trial trial({});
    const SortOptions options = {
        .segments = Segments::ByOffsets(trial.Input(ref::Array::Of(ref::kInt32, ends)))};
    const Array keys = trial.Input(Mixed(type, static_cast<size_t>(ends.back())));
    trial.Check({Sort(keys, options), ArgSort(keys, options)});
    trial.Run();
  }
}

TEST(Sorts, OfSegmentsWithValuesAndSeveralKeys) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Sorted pairs = SortByKey(c.Tied(50), {c.Mixed(c.Partner())},
                                   {.segments = c.Segmented(Segments::Kind::kOffsets)});
    c.Check({pairs.keys, pairs.values[0]});
    CheckAll(c, SortByKeys({{c.Tied(1000), true}, {c.Mixed(ref::kInt16), false, BitRange{3, 9}}},
                           {}, c.Segmented(Segments::Kind::kLength)));
  });
}

TEST(Tops, OfEveryType) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const bool lowest : c.Some(kBothWays)) {
      for (const size_t k : {size_t{0}, size_t{1}, size_t{20}, c.length + 1}) {
        CheckAll(c, TopK(c.Tied(k == 1 ? 1 : 40), k, {.lowest = lowest}), absl::StrCat(k));
      }
    }
  });
}

// Above 49,152 elements, stretches are ranked first, unless k is over an eighth of them. Above
// 2^21, only the best are read again.
TEST(Tops, OfHardKeys) {
  for (size_t turn = 0; const Distribution& distribution : Distributions()) {
    const ref::Type type =
        distribution.floats_only || ++turn % 2 == 0 ? ref::kFloat32 : ref::kInt64;
    const size_t longest = turn % 4 == 0 && OnGpu() ? 2'100'003 : 60'001;
    for (const size_t length : {size_t{5000}, size_t{49'153}, longest}) {
      Trial trial({});
      const ref::Array data = Generate(type, length, distribution.element);
      const size_t ks[] = {1, 100, length / 16, length / 8, length / 8 + 1, length};
      for (const size_t k : {ks[turn % 2], ks[2 + turn % 4]}) {
        CheckAll(trial, TopK(trial.Input(data), k, {.lowest = type == ref::kInt64}),
                 absl::StrCat(k, " of ", length, " ", distribution.name));
      }
      trial.Run();
    }
  }
}

TEST(Tops, OfAnUnknownLength) {
  const ref::Type types[] = {ref::kFloat32, ref::kInt64};
  Sweep(types, 1, [](Case& c) {
    for (const uint64_t k : {uint64_t{1}, uint64_t{20}, uint64_t{200}, UINT64_MAX}) {
      CheckAll(c, TopK(Select(c.Tied(40), c.Mixed(ref::kBool)), k), absl::StrCat(k));
    }
  });
}

TEST(Tops, OfSegments) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const Segments::Kind kind : c.Some(kSegmentKinds)) {
      for (const uint64_t k : {uint64_t{0}, uint64_t{2}, UINT64_MAX}) {
        const TopKOptions options = {.lowest = kind == Segments::Kind::kLength,
                                     .segments = c.Segmented(kind)};
        CheckAll(c, TopK(c.Tied(50), k, options), absl::StrCat(k));
      }
    }
  });
}

TEST(Quantiles, ByEveryMethod) {
  using enum QuantileMethod;
  const ref::Array fractions = ref::Array::Of(
      ref::kFloat64,
      {0, 1, 0.5, 0.25, 0.1, 0.999, 1.0 / 3, 1.0 / 64, 3.0 / 64, 1.0 / 2048, 1e-300});
  Sweep(ref::kTypes, 2, [&](Case& c) {
    for (const QuantileMethod method :
         c.Some<QuantileMethod>({kLinear, kLower, kHigher, kNearest, kMidpoint})) {
      const ref::Array data = Telling(c.type, c.length, {ref::Operator::kSum});
      c.CheckEither({Quantile(c.Input(data), c.Input(fractions), {.method = method})},
                    absl::StrCat("method ", method));
    }
  });
}

TEST(Quantiles, PropagateOrSkipNans) {
  Sweep(ref::kFloatTypes, 1, [](Case& c) {
    for (const bool skip_nan : kBothWays) {
      for (const double share : {0.001, 0.5, 1.0}) {
        const Array x = c.Input(WithNans(Mixed(c.type, c.length), share));
        for (const double fraction : {0.7, 1.0}) {
          c.CheckEither({Quantile(x, fraction, {.skip_nan = skip_nan})}, absl::StrCat(share));
        }
      }
    }
  });
}

TEST(Uniques, WithCountsFirstIndicesAndInverse) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const size_t each : {1, 10, 100'000}) {
      const Distinct all = Unique(c.Tied(each));
      c.Check({all.values, all.counts, all.indices, all.inverse});
    }
    c.Check({Unique(c.Tied(10)).values});
  });
}

// So long an inverse is found by a second sort.
TEST(Uniques, InverseOfMillions) {
  constexpr int64_t kCount = (1 << 23) + 5;
  const Array x = Arange(kCount) * 7919 % 100'003 * 3;
  const Distinct all = Unique(x);
  Trial trial({.output = Home::kInline});
  trial.Expect("inverse", All(all.inverse * 3 == x), ref::Array{ref::kBool, {1}});
  trial.Run();
}

TEST(Searches, FromEitherSide) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const bool right : c.Some(kBothWays)) {
      for (const size_t size : {size_t{0}, size_t{1}, size_t{64}, c.length}) {
        const Array sorted = SortedInput(c, c.type, size, c.length / 3 + 2, 0);
        c.Check({SearchSorted(sorted, c.Tied(3), {.right = right})}, absl::StrCat("in ", size));
      }
    }
  });
}

TEST(Searches, ForMembers) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const size_t size : {size_t{0}, size_t{1}, c.length / 4}) {
      c.Check({IsIn(c.Tied(3), c.Input(Tied(c.type, size, c.length / 3 + 2)))},
              absl::StrCat("in ", size));
    }
  });
}

TEST(Searches, AmongElementsOfAnotherType) {
  const auto check = [](const ref::Type& first, const ref::Type& second) {
    SCOPED_TRACE(absl::StrCat(first.name, " among ", second.name));
    Trial trial({});
    const Array values = trial.Input(Specials(first));
    const Array sorted = trial.Input(Ordered(Specials(second)));
    trial.Check({SearchSorted(sorted, values), IsIn(values, sorted), SearchSorted(sorted, 2.5),
                 IsIn(3, sorted)});
    if (!OnGpu()) trial.Check({SetUnion(trial.Input(Ordered(Specials(first))), sorted)});
    trial.Run();
  };
  if (OnGpu()) return check(ref::kUint64, ref::kInt8);
  for (const ref::Type& first : ref::kTypes) {
    for (const ref::Type& second : ref::kTypes) check(first, second);
  }
}

const std::vector<MergeMode> kModes = {MergeMode::kMerge, MergeMode::kUnion,
                                       MergeMode::kIntersection, MergeMode::kDifference,
                                       MergeMode::kSymmetricDifference};

TEST(Merges, InEveryMode) {
  Sweep(ref::kTypes, 5, [](Case& c) {
    for (const MergeMode mode : c.Some(kModes)) {
      for (const size_t size : {size_t{0}, c.length * 2 / 3 + 1}) {
        const size_t distinct = c.length / 4 + 1;
        const Keyed left = {SortedInput(c, c.type, c.length, distinct, 1), {Arange(c.length)}};
        const Keyed right = {SortedInput(c, c.type, size, distinct, 2),
                             {c.Input(Mixed(ref::kInt16, size))}};
        const Keyed merged = MergeByKey(left, right, mode);
        c.Check({merged.keys, merged.values[0]}, absl::StrCat("mode ", mode, " with ", size));
      }
    }
  });
}

TEST(Merges, OfSidesThatAreApartOrAllTied) {
  const auto run = [](int64_t begin, int64_t end) { return ref::Indices(ref::Range(begin, end)); };
  const auto tied = [](size_t length) { return ref::Indices(ref::Rows(length, 7)); };
  const std::array<ref::Array, 2> sides[] = {{run(0, 40'000), run(40'000, 70'001)},
                                             {run(40'000, 70'001), run(0, 40'000)},
                                             {tied(40'000), tied(30'001)},
                                             {tied(3), tied(70'001)}};
  for (const auto& [left, right] : sides) {
    Trial trial({});
    for (const MergeMode mode : Variants(kModes, 2, 2)) {
      trial.Check({MergeByKey({trial.Input(left)}, {trial.Input(right)}, mode).keys},
                  absl::StrCat(mode));
    }
    trial.Run();
  }
}

}  // namespace
}  // namespace warpmill::conformance
