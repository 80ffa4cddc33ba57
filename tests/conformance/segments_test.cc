// Folds of segments, of runs and of groups; and the operators that only some types have.
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/sweep.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

std::vector<ref::Operator> ScanOperators(const ref::Type& type) {
  if (type.is_float()) return {kSum, kProduct, kMin, kMax};
  return {kSum, kProduct, kMin, kMax, kBitAnd, kBitOr, kBitXor};
}

std::vector<ref::Operator> Operators(const ref::Type& type) {
  std::vector<ref::Operator> operators = ScanOperators(type);
  operators.insert(operators.begin(), {kArgMin, kAny, kMean, kArgMax, kAll, kCount});
  return operators;
}

Array Elements(Case& c, ref::Operator op, double nan_share = 0) {
  const ref::Array data = Telling(c.type, c.length, {op});
  return c.Input(nan_share > 0 ? WithNans(data, nan_share) : data);
}

void CheckReduce(Case& c, const Array& x, ref::Operator op, const ReduceOptions& options) {
  if (op != kArgMin && op != kArgMax)
    return c.Check({Reduce(x, ToClient(op), options)}, NameOf(op));
  const Found found = op == kArgMin ? ArgMin(x, options) : ArgMax(x, options);
  c.Check({found.index, found.element}, NameOf(op));
}

void CheckAll(Case& c, const Runs& runs) {
  c.Check(runs.keys, "keys");
  c.Check(runs.values, "values");
  c.Check(runs.aggregates, "aggregates");
  c.Check({runs.offsets, runs.lengths});
}

void CheckAll(Trial& trial, const Groups& groups) {
  trial.Check(groups.keys, "keys");
  trial.Check(groups.aggregates, "aggregates");
}

std::vector<Aggregate> Aggregates(Case& c, size_t count, double nan_share = 0,
                                  bool skip_nan = false) {
  std::vector<Aggregate> aggregates;
  for (const ref::Operator op : c.Some(Operators(c.type), count)) {
    aggregates.push_back(
        {.op = ToClient(op), .array = Elements(c, op, nan_share), .skip_nan = skip_nan});
  }
  return aggregates;
}

TEST(Folds, CountsMeansAndBits) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    const Array x = Elements(c, kMean);
    c.Check({Count(x), Mean(x)});
    if (c.type.is_float()) return;
    for (const ref::Operator op : c.Some<ref::Operator>({kBitAnd, kBitOr, kBitXor})) {
      const Array bits = Elements(c, op);
      c.Check({Reduce(bits, ToClient(op)), Reduce(bits, ToClient(op), {.initial = 1}),
               Scan(bits, ToClient(op), {.exclusive = op != kBitXor, .reverse = op == kBitOr})},
              NameOf(op));
    }
  });
}

TEST(Folds, CountsAndMeansWithNans) {
  Sweep(ref::kFloatTypes, 1, [](Case& c) {
    for (const double share : {0.3, 1.0}) {
      const Array x = Elements(c, kMean, share);
      c.Check({Mean(x), Count(x), Count(x, {.skip_nan = true}), Mean(x, {.skip_nan = true})});
      c.Run();
    }
  });
}

TEST(Folds, AdjacentDifferences) {
  Sweep(ref::kTypes, 1, [](Case& c) { c.Check({AdjacentDifference(c.Mixed())}); });
}

TEST(OfSegments, EveryReduction) {
  Sweep(ref::kTypes, 3, [](Case& c) {
    for (const Segments::Kind kind : c.Some(kSegmentKinds)) {
      for (const ref::Operator op : c.Some(Operators(c.type), 3)) {
        CheckReduce(c, Elements(c, op), op, {.segments = c.Segmented(kind)});
      }
    }
  });
}

TEST(OfSegments, ReductionsFromAnInitialValueOrIntoANamedType) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const ref::Operator op : c.Some(Operators(c.type), 2)) {
      if (op == kCount || op == kMean) continue;
      CheckReduce(c, Elements(c, op), op,
                  {.initial = 1, .segments = c.Segmented(Segments::Kind::kOffsets)});
    }
    const ref::Fold fold = {kSum, c.Partner()};
    CheckReduce(c, c.Input(Telling(c.type, c.length, fold)), kSum,
                {.type = ToClient(*fold.type), .segments = c.Segmented(Segments::Kind::kLength)});
  });
}

TEST(OfSegments, ReductionsPropagateOrSkipNans) {
  Sweep(ref::kFloatTypes, 2, [](Case& c) {
    for (const ref::Operator op : c.Some(Operators(c.type), 2)) {
      for (const bool skip_nan : c.Some<bool>({true, false, true})) {
        CheckReduce(c, Elements(c, op, 0.6), op,
                    {.skip_nan = skip_nan, .segments = c.Segmented(Segments::Kind::kOffsets)});
      }
    }
  });
}

TEST(OfSegments, EveryScan) {
  Sweep(ref::kTypes, 4, [](Case& c) {
    for (const int mode : c.Some<int>({0, 1, 2, 3})) {
      for (const ref::Operator op : c.Some(ScanOperators(c.type), 2)) {
        const ScanOptions options = {
            .exclusive = mode % 2 == 1,
            .reverse = mode / 2 == 1,
            .segments = c.Segmented(kSegmentKinds[(mode + static_cast<int>(op)) % 3])};
        c.Check({Scan(Elements(c, op), ToClient(op), options)}, absl::StrCat(NameOf(op), mode));
      }
    }
  });
}

TEST(OfSegments, ScansWithOptions) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const ref::Operator op : c.Some(ScanOperators(c.type))) {
      const ScanOptions options = {.initial = 1,
                                   .skip_nan = true,
                                   .exclusive = op == kSum,
                                   .reverse = op == kMin,
                                   .segments = c.Segmented(Segments::Kind::kOffsets)};
      c.Check({Scan(Elements(c, op, c.type.is_float() ? 0.3 : 0), ToClient(op), options)},
              NameOf(op));
    }
  });
}

TEST(OfSegments, ScansByKeysOfEveryType) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Array keys = c.Input(RunKeys(c.type, c.Offsets()));
    c.Check(ScanByKey(keys, {c.Mixed(ref::kInt16), c.Mixed(ref::kUint64)}, Operator::kSum));
    const Segments both = Segments::ByKeys({keys, c.Input(RunKeys(c.Partner(), c.Offsets()))});
    c.Check({CumulativeSum(c.Mixed(ref::kInt16), {.segments = both})});
  });
}

TEST(OfSegments, OffsetsOfEveryIntegerType) {
  for (const ref::Type& type : SomeTypes(ref::kIntegerTypes, 1)) {
    Trial trial({});
    const Array offsets = trial.Input(ref::Cast(Offsets(127, Cut::kTiny), type));
    trial.Check(
        {Sum(trial.Input(Mixed(ref::kInt32, 127)), {.segments = Segments::ByOffsets(offsets)})});
    trial.Run();
  }
}

class OfSegmentsCut : public testing::TestWithParam<Cut> {
 protected:
  static size_t length() { return OnGpu() ? 1'000'003 : 100'003; }
};
INSTANTIATE_TEST_SUITE_P(, OfSegmentsCut, testing::ValuesIn(kCuts));

TEST_P(OfSegmentsCut, OverManyTiles) {
  Trial trial({});
  const Segments segments = Segments::ByOffsets(trial.Input(Offsets(length(), GetParam())));
  const Array x = trial.Input(Tied(ref::kInt32, length(), 5000));
  const Top top = TopK(x, 3, {.segments = segments});
  trial.Check({Sum(x, {.segments = segments}), ArgMin(x, {.segments = segments}).index,
               CumulativeSum(x, {.segments = segments}), Sort(x, {.segments = segments}),
               top.indices, top.offsets});
  trial.Run();
}

TEST_P(OfSegmentsCut, AsRunsOverManyTiles) {
  Trial trial({});
  const Array keys = trial.Input(RunKeys(ref::kUint16, Offsets(length(), GetParam())));
  const Array x = trial.Input(Telling(ref::kFloat64, length(), {kSum}));
  const Runs runs = FindRuns({keys}, {.aggregates = {{Operator::kSum, x}, {Operator::kArgMax, x}}});
  trial.Check({runs.keys[0], runs.aggregates[0], runs.aggregates[1], runs.lengths});
  trial.Check(ScanByKey(keys, {x}, Operator::kSum, {.exclusive = true, .reverse = true}));
  trial.Run();
}

TEST(OfSegments, ThatEndAtEveryBoundary) {
  const std::vector<size_t> lengths = BoundaryLengths(Primitive::kScan, {4, 8});
  ref::Array offsets{ref::kInt64, {lengths.begin(), lengths.end()}};
  std::erase_if(offsets.bits, [](uint64_t offset) { return offset > 5 * kManyTiles; });
  Trial trial({});
  const Segments segments = Segments::ByOffsets(trial.Input(offsets));
  const Array x = trial.Input(Mixed(ref::kInt32, offsets.bits.back()));
  trial.Check({Sum(x, {.segments = segments}), CumulativeSum(x, {.segments = segments})});
  trial.Run();
}

TEST(OfRuns, KeysOfEveryType) {
  Sweep(ref::kTypes, 4, [](Case& c) {
    for (int cut = 0; cut < 3; ++cut) {
      const RunLengths runs = RunLengthEncode(c.Input(RunKeys(c.type, c.Offsets())));
      c.Check({runs.values, runs.lengths});
    }
  });
}

TEST(OfRuns, AtEveryBoundary) {
  for (const ref::Type& type : {ref::kUint8, ref::kInt32}) {
    size_t turn = 0;
    for (const size_t length : BoundaryLengths(Primitive::kSelect, {type.width, 8})) {
      if (length > (OnGpu() ? 3 : 1) * kManyTiles) continue;
      Trial trial(Layout::ForTurn(++turn));
      const Array keys = trial.Input(RunKeys(type, Offsets(length, kCuts[turn % kCuts.size()])));
      const Keyed sums =
          ReduceByKey(keys, {trial.Input(Mixed(ref::kInt32, length))}, Operator::kSum);
      trial.Check({sums.keys, sums.values[0]}, absl::StrCat(length, " ", type.name));
      trial.Run();
    }
  }
}

TEST(OfRuns, EveryAggregate) {
  Sweep(ref::kTypes, 3, [](Case& c) {
    CheckAll(c, FindRuns({c.Input(RunKeys(c.Partner(), c.Offsets()))},
                         {.aggregates = Aggregates(c, 5)}));
  });
}

TEST(OfRuns, SeveralKeysAndValuesTrivialOrNot) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const bool non_trivial : c.Some<bool>({true, false})) {
      const std::vector<Array> keys =
          c.Inputs({RunKeys(c.type, c.Offsets()), RunKeys(c.Partner(), c.Offsets())});
      CheckAll(c,
               FindRuns(keys, {.values = {c.Mixed(), c.Mixed(ref::kInt8)},
                               .aggregates = {{Operator::kSum, c.Mixed(ref::kInt32), Type::kInt8},
                                              {Operator::kCount}},
                               .non_trivial = non_trivial}));
      CheckAll(c, FindRuns(keys, {.values = {c.Mixed()}, .non_trivial = non_trivial}));
    }
  });
}

TEST(OfRuns, TheCommonUses) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const auto keys = [&] { return c.Input(RunKeys(c.type, c.Offsets())); };
    const RunExtents extents = NonTrivialRuns(keys());
    const Keyed firsts = UniqueByKey(keys(), {c.Mixed(c.Partner())});
    c.Check({extents.offsets, extents.lengths, UniqueConsecutive(keys()), firsts.keys,
             firsts.values[0]});
  });
}

TEST(OfGroups, KeysOfEveryType) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const size_t each : {1, 10, 100'000}) {
      CheckAll(
          c, GroupBy({c.Tied(each)}, {{Operator::kSum, c.Mixed(ref::kInt32)}, {Operator::kCount}}));
    }
  });
}

TEST(OfGroups, EveryAggregate) {
  Sweep(ref::kTypes, 2,
        [](Case& c) { CheckAll(c, GroupBy({c.Tied(7, ref::kInt32)}, Aggregates(c, 4))); });
}

TEST(OfGroups, AndOfRunsPropagateOrSkipNans) {
  Sweep(ref::kFloatTypes, 1, [](Case& c) {
    for (const bool skip_nan : c.Some<bool>({true, false})) {
      const Array keys = c.Input(RunKeys(ref::kInt32, c.Offsets()));
      CheckAll(c, GroupBy({keys}, Aggregates(c, 3, 0.6, skip_nan)));
      CheckAll(c, FindRuns({keys}, {.aggregates = Aggregates(c, 3, 0.6, skip_nan)}));
    }
  });
}

TEST(OfGroups, SeveralKeys) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Array first = c.Tied(100'000);
    CheckAll(c, GroupBy({first, c.Tied(200, c.Partner()), c.Tied(100'000, ref::kInt8)},
                        {{Operator::kArgMax, c.Mixed()}, {Operator::kMin, first}}));
  });
}

// Few groups are folded in a table, which learns its keys from a sample and may fill up late.
TEST(OfGroups, AroundTheLimitsOfATable) {
  const size_t length = OnGpu() ? 1'000'003 : 70'003;
  const ref::Array values = Telling(ref::kFloat64, length, {kSum});
  for (const uint64_t groups : {1, 3, 100, 500, 1500, 2048, 2049, 5000}) {
    const auto scattered = [&](Draw& d) { return d.Scattered(d.Below(groups)); };
    const auto ascending = [&](Draw& d) { return d.index * groups / length; };
    const auto late = [&](Draw& d) { return d.index + groups > length ? d.index - length : 0; };
    Trial trial({.input = Home::kResident});
    const Array x = trial.Input(values);
    for (const ref::Array& keys :
         {Generate(ref::kInt64, length, scattered), Generate(ref::kInt64, length, ascending),
          Generate(ref::kInt64, length, late)}) {
      CheckAll(trial, GroupBy({trial.Input(keys)}, {{Operator::kSum, x}}));
      CheckAll(trial, GroupBy({trial.Input(keys)}, {{Operator::kArgMin, x}, {Operator::kCount}}));
    }
    trial.Run();
  }
}

TEST(OfGroups, OnlyTheirNumber) {
  for (const size_t length : {100, 20'000}) {
    Trial trial({});
    const Array x = trial.Input(Counts(ref::kInt32, length, 5));
    trial.Expect("count", Length(GroupBy({x}, {{Operator::kSum, x}}).aggregates[0]),
                 ref::Array::Of(ref::kInt64, {5}));
    trial.Run();
  }
}

TEST(OfGroups, OnlySomeResults) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const auto groups = [&] {
      return GroupBy(
          {c.Tied(5)},
          {{Operator::kArgMin, c.Mixed()}, {Operator::kMax, c.Mixed()}, {Operator::kCount}});
    };
    c.Check({groups().keys[0], groups().aggregates[1], groups().aggregates[2]});
  });
}

}  // namespace
}  // namespace warpmill::conformance
