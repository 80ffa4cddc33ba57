// Steps that make, pick and move elements.
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/sweep.h"

namespace warpmill::conformance {
namespace {

TEST(Moving, SlicesWithEveryKindOfBound) {
  const std::vector<std::optional<Array>> bounds = {
      std::nullopt, 0, 1, 3, 6, 7, 8, -1, -3, -7, -8, INT64_MIN, INT64_MAX, UINT64_MAX};
  const std::vector<std::optional<Array>> steps = {std::nullopt, 2,  3,         7,         -1,
                                                   -2,           -7, INT64_MIN, UINT64_MAX};
  for (const size_t length : {0, 1, 7}) {
    Trial trial({.output = Home::kInline});
    for (size_t step = 0; step < steps.size(); ++step) {
      std::vector<Array> slices;
      for (const std::optional<Array>& start : bounds) {
        for (const std::optional<Array>& stop : bounds) {
          // Slices of one input would share kernels, in many combinations.
          slices.push_back(
              Slice(trial.Input(Mixed(ref::kInt16, length)), {start, stop, steps[step]}));
        }
      }
      trial.Check(slices, absl::StrCat("step ", step, " in ", length));
      trial.Run();
    }
  }
}

TEST(Moving, SlicesOfEveryType) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Array x = c.Mixed();
    c.Check({Reverse(c.Mixed()), Slice(c.Mixed(), {.start = 1, .stop = -2}),
             Slice(Slice(c.Mixed(), {.start = -2, .step = -3}), {.start = 1, .step = 2}),
             Slice(x, {.start = 1}) != Slice(x, {.stop = -1})});
  });
}

TEST(Moving, BoundsAndLengthsFromTheData) {
  Sweep(std::array{ref::kInt32}, 1, [](Case& c) {
    const Array n = Sum(c.Input(Mask(c.length, 0.3)));
    const Array x = c.Mixed();
    c.Check({Slice(x, {.start = n, .stop = -n}), Slice(x, {.step = -1 - n % 4}), Arange(n),
             Fill(Length(x), n), Random(Type::kUint8, n), Repeat(x, n % 3), TopK(x, n).indices});
  });
}

TEST(Moving, Aranges) {
  Trial trial({});
  trial.Check({Arange(0), Arange(1), Arange(-5), Arange(70'001), Arange(-3, 40), Arange(5, 5)});
  for (const int64_t step : {int64_t{3}, int64_t{-1}, int64_t{-4}, INT64_MAX, INT64_MIN}) {
    trial.Check({Arange(2, 14, {.step = step}), Arange(14, 1, {.step = step})}, absl::StrCat(step));
  }
  trial.Check({Arange(INT64_MAX - 5, INT64_MAX, {.step = 2}),
               Arange(INT64_MIN + 3, INT64_MIN, {.step = -1})});
  for (const double step : {0.1, 0.25, -0.3, 1e-4, 1e9}) {
    trial.Check({Arange(1, 4.3, {.step = step}), Arange(0.3, -1, {.step = step})},
                absl::StrCat(step));
  }
  trial.Run();
  for (const ref::Type& type : SomeTypes(ref::kTypes, 2)) {
    trial.Check({Arange(-300, 3000, {.type = ToClient(type)}),
                 Arange(-0.5, 100, {.step = 0.7, .type = ToClient(type)})},
                std::string(type.name));
    trial.Run();
  }
}

TEST(Moving, FillsAndRandomNumbers) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    const Type type = ToClient(c.type);
    c.Check({Fill(Array::Constant(1, type), c.length), Random(type, c.length, {.seed = c.length}),
             Random(type, c.length / 2, {.seed = UINT64_MAX})});
    if (c.type.is_float() || c.type == ref::kBool) return;
    for (const ref::Real below : {ref::Real(1), ref::Real(100), ref::Highest(c.type)}) {
      c.Check({Random(type, c.length, {.seed = 5, .below = ToConstant(below)})});
    }
  });
}

TEST(Moving, RandomNumbersAreThoseOfSplitMix64) {
  // Its first outputs from the state 0 are well known, and one step takes this seed there.
  const Array drawn = Random(Type::kUint64, 2, {.seed = -uint64_t{0x9e3779b97f4a7c15}});
  Trial trial({});
  trial.Expect("the first two", drawn,
               ref::Array{ref::kUint64, {0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4}});
  trial.Run();
}

TEST(Moving, Shuffles) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    c.Check({Shuffle(c.Mixed(), c.length)});
    c.Check(ShuffleEach({c.Mixed(), c.Mixed(c.Partner()), Arange(c.length)}, 7));
  });
}

TEST(Moving, SelectsAndPartitionsByPredicates) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Array x = c.Mixed();
    const Array y = c.Mixed(c.Partner());
    c.Check(SelectEach({x, Arange(c.length), 7}, (x < y) || IsNan(y)));
    for (const Partitioned& parts : PartitionEach({x, y}, x > 1)) {
      c.Check({parts.selected, parts.rejected});
    }
  });
}

TEST(Moving, SelectsAndPartitionsByAScalar) {
  Sweep(std::array{ref::kInt16}, 1, [](Case& c) {
    for (const bool truth : {false, true}) {
      c.Check({Select(c.Mixed(), truth), Partition(c.Mixed(), truth).rejected});
      c.Run();
    }
  });
}

TEST(Moving, NonzeroFindAndMismatch) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    c.Check({Nonzero(c.Mixed()), Find(c.Mixed())});
    const ref::Array zeros =
        Generate(c.type, c.length, [](Draw& d) { return d.Value(d.Sign() * 0); });
    for (const size_t first : {size_t{0}, c.length * 2 / 3, c.length - 1, c.length}) {
      ref::Array data = zeros;
      for (size_t i = first; i < c.length; i += 97) data.bits[i] = 1;
      c.Check({Find(c.Input(data)), Mismatch(c.Input(data), c.Input(zeros))}, absl::StrCat(first));
    }
  });
}

TEST(Moving, Gathers) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    const ref::Type index = c.Partner(ref::kIntegerTypes);
    for (const size_t size : {size_t{1}, size_t{100}, c.length + 1}) {
      c.Check({Gather(c.Input(Mixed(c.type, size)), c.Input(Places(index, c.length, size)))});
    }
    if (c.length > 0) c.Check({Gather(c.Mixed(), -1)});
    else c.Check({Gather(c.Mixed(), c.Mixed(index))});
  });
}

TEST(Moving, ScattersLetTheLastWriterWin) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    const ref::Type index = c.Partner(ref::kIntegerTypes);
    for (const size_t size : {size_t{1}, size_t{100}, 2 * c.length + 1}) {
      c.Check({Scatter(c.Input(Mixed(c.type, size)), c.Input(Places(index, c.length, size)),
                       c.Mixed())});
    }
  });
}

TEST(Moving, ScattersCastAndBroadcast) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const size_t size = c.length + 1;
    const auto indices = [&] { return c.Input(Places(ref::kInt64, c.length, size)); };
    const auto target = [&] { return c.Input(Mixed(c.type, size)); };
    c.Check({Scatter(target(), indices(), 1), Scatter(target(), -1, true),
             Scatter(target(), indices(), c.Mixed(ref::kInt32))});
  });
}

TEST(Moving, Concats) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const Array x = c.Mixed();
    c.Check({Concat({x}), Concat({x, c.Input({c.type}), c.Input(Mixed(c.type, 5)), Reverse(x)}),
             Concat({Array::Scalar<int8_t>(-1), c.Mixed(), c.Mixed(c.Partner())})});
  });
}

TEST(Moving, ConcatsTakeTheTypeThatHoldsAll) {
  Trial trial({});
  const Array joined =
      Concat(trial.Inputs({{ref::kInt8, {255}}, {ref::kUint8, {255}}, {ref::kFloat16, {0}}}));
  trial.Expect("NumPy's answer", joined, ref::Array::Of(ref::kFloat16, {-1, 255, 0}));
  trial.Check({joined});
  trial.Run();
}

TEST(Moving, AConcatOfTheMostArrays) {
  Trial trial({});
  std::vector<Array> parts;
  parts.reserve(64);
  for (size_t i = 0; i < 64; ++i) parts.push_back(trial.Input(Mixed(ref::kInt32, i * i % 300, i)));
  trial.Check({Concat(parts)});
  trial.Run();
}

TEST(Moving, Repeats) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const ref::Type count = c.Partner(ref::kIntegerTypes);
    c.Check(RepeatEach({c.Mixed(), Arange(c.length)}, c.Input(Counts(count, c.length, 4))));
    for (const int times : {0, 1, 3}) c.Check({Repeat(c.Mixed(), times)});
  });
}

TEST(Moving, RepeatsDecodeRunsOfAnyLength) {
  for (const Cut cut : kCuts) {
    const ref::Array data = RunKeys(ref::kInt32, Offsets(100'003, cut));
    Trial trial({});
    const RunLengths runs = RunLengthEncode(trial.Input(data));
    trial.Expect("the input again", Repeat(runs.values, runs.lengths), data);
    trial.Run();
  }
}

TEST(Moving, AScalarCountsAsOneElement) {
  Trial trial({});
  const Array one = Array::Scalar<int32_t>(2);
  trial.Check({Sort(one), Reverse(one), CumulativeSum(one), Repeat(one, 3), Gather(one, 0),
               Nonzero(one), Length(one), Repeat(one, trial.Input(ref::Indices({2, 0, 1})))});
  trial.RunFusedAndUnfused();
}

}  // namespace
}  // namespace warpmill::conformance
