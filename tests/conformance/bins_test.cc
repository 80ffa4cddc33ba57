// Histograms and bincounts.
#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/sweep.h"

namespace warpmill::conformance {
namespace {

// Every element that is at or next to one of the edges.
ref::Array AroundEdges(const ref::Type& type, const ref::Array& edges) {
  return Generate(type, 3 * edges.size(), [&](Draw& d) {
    return (d.Value(edges[d.index / 3]) + d.index % 3 - 1) & type.mask();
  });
}

ref::Array Spread(const ref::Type& type, size_t length) {
  ref::Array array = Generate(type, length, [](Draw& d) { return d.Value(30 + 20 * d.Normal()); });
  return type.is_float() ? WithNans(array, 0.01) : array;
}

TEST(Histograms, WithEvenBins) {
  Sweep(ref::kTypes, 2, [](Case& c) {
    for (const int count : {1, 7, 64}) {
      const Bins bins =
          Histogram(c.Input(Spread(c.type, c.length)), count, {.low = -0.5, .high = 90});
      c.Check({bins.counts, bins.edges}, absl::StrCat(count));
    }
    c.Check({Histogram(c.Mixed(), 3, {.low = 2, .high = 2}).counts});
  });
}

TEST(Histograms, OverTheRangeOfTheData) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const size_t bound : {1, 10}) {
      const Bins bins = Histogram(c.Input(Counts(c.type, c.length, bound)), 10);
      c.Check({bins.counts, bins.edges});
    }
    const Array x = c.Input(Counts(c.type, c.length, 20));
    c.Check({Histogram(x, Sum(x > 18) % 9 + 1, {.low = -1}).counts});
  });
}

TEST(Histograms, ElementsNextToAnEdgeFallOnTheRightSide) {
  struct Range {
    int bins;
    double low;
    double high;
  };
  // Some have about as many bins as a narrow float can tell apart, and some have more.
  constexpr Range kRanges[] = {
      {10, 0, 1},     {3, -0.1, 0.2}, {100, 0.3, 99.7},    {127, -1, 0},  {128, -1, 0},
      {4, 0, 1e5},    {1023, 0, 1},   {1000, -1e4, 1e4},   {49, 0, 49},   {7, 1e15, 1e15 + 13},
      {100, 0, 1e-6}, {5, -3, -0.0},  {30, -1e-44, 1e-44}, {9, 0, 1e-322}};
  for (const ref::Type& type : SomeTypes(kNumberTypes, 2)) {
    for (const auto& [count, low, high] : kRanges) {
      Trial trial({});
      const HistogramOptions range = {.low = low, .high = high};
      const ref::Outcome of_none =
          trial.Predict({Histogram(trial.Input({type}), count, range).edges});
      const ref::Array data =
          of_none.faults.empty() ? AroundEdges(type, of_none.outputs[0].array) : ref::Array{type};
      const Bins bins = Histogram(trial.Input(data), count, range);
      trial.CheckEither({bins.counts, bins.edges},
                        absl::StrCat(count, " bins of ", type.name, " from ", low, " to ", high));
      trial.Run();
    }
  }
}

TEST(Histograms, WithGivenEdges) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    for (const size_t count : {2, 40, 3000}) {
      ref::Array edges = Ordered(Mixed(c.Partner(), count));
      for (size_t i = 0; i < count; ++i) {
        if (std::isnan(edges[i])) edges.bits[i] = ref::Encode(edges.type, ref::kInfinity);
      }
      const Bins bins = HistogramByEdges(c.Mixed(), c.Input(edges));
      c.Check({bins.counts, bins.edges}, absl::StrCat(count));
    }
  });
}

TEST(Histograms, WithAnyNumberOfBinsEvenOrCrowded) {
  const size_t length = OnGpu() ? 1'000'003 : 150'001;
  for (const size_t count : {2, 256, 2049, 16'384, 30'000, 58'113, 65'537, 200'000, 300'000}) {
    const auto crowded = [&](Draw& d) { return d.Below(10) == 0 ? d.Below(count) : count - 1; };
    for (const ref::Array& data :
         {Counts(ref::kInt32, length, count), Generate(ref::kInt32, length, crowded)}) {
      Trial trial(Layout::ForTurn(count));
      trial.Check({Histogram(trial.Input(data), count, {.low = 0, .high = count - 1}).counts},
                  absl::StrCat(count));
      if (count % 2 == 1) trial.Check({Bincount(trial.Input(data))}, absl::StrCat(count));
      trial.Run();
    }
  }
}

TEST(Bincounts, OfEveryIntegerType) {
  Sweep(std::span(ref::kTypes).first(9), 1, [](Case& c) {
    for (const size_t bound : {1, 100, 5000})
      c.Check({Bincount(c.Input(Counts(c.type, c.length, bound)))});
    for (const int least : {0, 20, 1000}) {
      c.Check({Bincount(c.Input(Counts(c.type, c.length, 100)), {.min_length = least})});
    }
  });
}

TEST(Bincounts, WithWeightsOfEveryType) {
  Sweep(ref::kTypes, 1, [](Case& c) {
    const auto bins = [&](size_t bound) {
      return c.Input(Counts(c.Partner(ref::kIntegerTypes), c.length, bound));
    };
    const ref::Array weights = Telling(c.type, c.length, {ref::Operator::kSum});
    c.Check({Bincount(bins(3), {.weights = c.Input(weights)}),
             Bincount(bins(3000), {.min_length = 50, .weights = c.Input(weights)}),
             Bincount(bins(10), {.weights = 0.5})});
  });
}

}  // namespace
}  // namespace warpmill::conformance
