#include "tests/conformance/data.h"

#include <algorithm>
#include <cmath>

#include "tests/conformance/daemon.h"

namespace warpmill::conformance {
namespace {

// Mostly 1 or -1. The rest pull the running product back towards those.
ref::Array FloatFactors(const ref::Type& type, size_t length) {
  double product = 1;
  return Generate(type, length, [&](Draw& d) {
    if (d.Below(4) != 0) return d.Value(d.Sign());
    const double factor = 1 + d.Uniform();
    const uint64_t bits = d.Value(product > 1 ? 1 / factor : factor);
    product *= static_cast<double>(ref::Decode(type, bits));
    return bits;
  });
}

// For a sum or a product that casts between floats and integers: both can hold these.
ref::Array Modest(const ref::Type& type, size_t length, const ref::Fold& fold) {
  const bool positive =
      type.kind == ref::Type::kUnsigned || fold.type->kind == ref::Type::kUnsigned;
  return Generate(type, length, [&](Draw& d) {
    const double sign = positive ? 1 : d.Sign();
    if (fold.op == ref::Operator::kSum) return d.Value(sign * 100 * d.Uniform());
    return d.Value(sign * (d.index % 9000 == 1 ? 3.5 : 1));
  });
}

// Records keep falling until the end, and each stands for a few thousand elements.
uint64_t Widening(Draw& d) {
  const bool spike = d.Below(std::min<size_t>(d.length / 8 + 1, 3000)) == 0;
  return d.Scaled(d.Sign() * d.Progress() * (spike ? 1 : d.Uniform() / 2));
}

// `usual`, except at two places late in the array.
ref::Array NearlyAll(const ref::Type& type, size_t length, bool usual) {
  return Generate(type, length, [&](Draw& d) -> uint64_t {
    const bool exception = d.index == length * 2 / 3 || d.index + 1 == length;
    if (usual != exception) return d.Bits() | 2;
    return type.is_float() ? d.Value(d.Sign() * 0) : 0;
  });
}

// A few of the array's elements have one bit set; or if `inverted`, one bit clear.
uint64_t FewBits(Draw& d, bool inverted) {
  const uint64_t all = d.type == ref::kBool ? 1 : d.type.mask();
  const uint64_t bit = uint64_t{1} << d.Below(d.type.bits());
  return ((d.Below(d.length / 6 + 2) == 0 ? bit : 0) ^ (inverted ? all : 0)) & all;
}

size_t NextSegmentLength(Draw& d, Cut cut) {
  switch (cut) {
    case Cut::kSingles:
      return 1;
    case Cut::kTiny:
      return d.Below(4);
    case Cut::kSparse:
      return d.index == 0 || d.Below(8) != 0 ? 0 : d.Below(40);
    case Cut::kMedium:
      return d.Below(200);
    case Cut::kSkewed:
      return static_cast<size_t>(std::pow(0.5 * d.length + 2, std::pow(d.Uniform(), 4)));
    case Cut::kHuge:
      return d.index == 2 ? d.length - d.length / 1000 : d.Below(3);
    case Cut::kWhole:
      break;
  }
  return d.length;
}

// A few ids are most of the draws, and very many are drawn once.
uint64_t Zipf(Draw& d) { return static_cast<uint64_t>(std::min(std::pow(d.Uniform(), -5), 1e18)); }

// A narrow range far from zero, but for a few.
uint64_t Timestamp(Draw& d) {
  if (d.Below(1000) == 0) return d.Below(4) == 0 ? d.Bits() : 0;
  const uint64_t start = d.type.is_float() ? d.Value(1.7e9) : d.type.top_bit() / 5;
  return (start + (d.Bits() >> (d.type.bits() * 3 / 8))) & d.type.mask();
}

uint64_t PackedIds(Draw& d) {
  const auto id = [&] {
    return static_cast<uint64_t>(std::ldexp(std::pow(d.Uniform(), 4), d.type.bits() * 3 / 8));
  };
  const uint64_t high = id();
  return high << (d.type.bits() / 2) | id();
}

// Each cluster holds most of the keys of the one around it, in a tiny part of its range.
uint64_t NestedClusters(Draw& d) {
  int shared_bits = 0;
  while (shared_bits + 6 < d.type.bits() && d.Below(5) != 0) shared_bits += 6;
  return d.Scattered(1) ^ (d.Bits() >> shared_bits);
}

uint64_t Subnormal(Draw& d) {
  return d.Bits() & (d.type.top_bit() | ((uint64_t{1} << d.type.fraction_bits) - 1));
}

constexpr Distribution kDistributions[] = {
    {"UniformBits", [](Draw& d) { return d.Bits(); }},
    {"Uniform", [](Draw& d) { return d.Scaled(d.Uniform()); }},
    {"Normal", [](Draw& d) { return d.Scaled(d.Normal() / 8); }},
    {"Lognormal", [](Draw& d) { return d.Value(std::exp(3 * d.Normal() + 4)); }},
    {"EveryMagnitude", [](Draw& d) { return d.Bits() >> d.Below(d.type.bits()); }},
    {"AllEqual", [](Draw& d) { return d.Value(42); }},
    {"AllButOneEqual", [](Draw& d) { return d.Value(d.index == d.length / 3 ? 7 : 42); }},
    {"TwoValues", [](Draw& d) { return d.Scattered(d.Below(2)); }},
    {"TwoNeighbours", [](Draw& d) { return d.Value(42) + d.Below(2); }},
    {"FewDistinct", [](Draw& d) { return d.Scattered(d.Below(17)); }},
    {"ThousandsDistinct", [](Draw& d) { return d.Scattered(d.Below(5000)); }},
    {"SmallRange", [](Draw& d) { return d.Value(ref::Real(d.Below(3000)) - 1000); }},
    {"SmallRangeWithStrays",
     [](Draw& d) {
       return d.Below(2000) == 0 ? d.Bits() : (d.Value(42) + d.Below(9000)) & d.type.mask();
     }},
    {"DozensOfEach", [](Draw& d) { return d.Scattered(d.Below(d.length / 40 + 1)); }},
    {"Zipf", [](Draw& d) { return d.Scattered(Zipf(d)); }},
    {"HalfConstant",
     [](Draw& d) { return d.Below(2) == 0 ? d.Scaled(0.25) : d.Scaled(d.Uniform()); }},
    {"Sorted", [](Draw& d) { return d.Scaled(2 * d.Progress() - 1); }},
    {"Reversed", [](Draw& d) { return d.Scaled(1 - 2 * d.Progress()); }},
    {"Periodic", [](Draw& d) { return d.Value(d.index % 1024); }},
    {"UnlikeAStridedSample",
     [](Draw& d) { return d.index % 8 == 0 ? d.Bits() : d.Value(1) + d.Below(100); }},
    {"Timestamps", Timestamp},
    {"PackedIds", PackedIds},
    {"NestedClusters", NestedClusters},
    {"Extremes", [](Draw& d) { return d.Extreme(); }},
    {"Huge",
     [](Draw& d) {
       return (d.Value(ref::Highest(d.type)) - (d.Bits() >> (d.type.bits() / 4))) ^
              (d.Bits() & d.type.top_bit());
     }},
    {"Subnormals", Subnormal, true},
    {"SomeNans", [](Draw& d) { return d.Below(4) == 0 ? d.Nan() : d.Value(d.Normal()); }, true},
    {"AllNans", [](Draw& d) { return d.Nan(); }, true},
    {"SignedZeros", [](Draw& d) { return d.Value(d.Below(8) == 0 ? d.Normal() : d.Sign() * 0); },
     true},
    {"Infinities",
     [](Draw& d) { return d.Value(d.Below(2) == 0 ? d.Normal() : d.Sign() * INFINITY); }, true},
};

}  // namespace

uint64_t Draw::Scaled(double fraction) const {
  if (type.is_float()) return Value(1000 * fraction);
  if (type == ref::kBool) return fraction > 0.5 ? 3 : 0;
  return Value(ref::Lowest(type) + (ref::Highest(type) - ref::Lowest(type)) * (fraction + 1) / 2);
}

uint64_t Draw::Scattered(uint64_t id) const {
  for (int round = 0; round < 3; ++round) {
    id = (id ^ id >> 29) * 6364136223846793005 + 1442695040888963407;
  }
  return id >> (64 - type.bits());
}

uint64_t Draw::Nan() {
  const uint64_t bits = Bits() | Value(ref::kInfinity);
  return bits | uint64_t{1} << Below(type.fraction_bits);
}

uint64_t Draw::Extreme() {
  const uint64_t centres[] = {0, type.top_bit(), Value(ref::Lowest(type)),
                              Value(ref::Highest(type))};
  const uint64_t centre = centres[Below(4)];
  return (centre + Below(3) - 1) & type.mask();
}

ref::Array Generate(const ref::Type& type, size_t length,
                    absl::FunctionRef<uint64_t(Draw&)> element, uint64_t seed) {
  Draw draw{.type = type, .length = length, .random = std::mt19937_64(seed << 40 ^ length)};
  ref::Array array{type, std::vector<uint64_t>(length)};
  for (; draw.index < length; ++draw.index) array.bits[draw.index] = element(draw);
  return array;
}

ref::Array Mixed(const ref::Type& type, size_t length, uint64_t seed) {
  const auto element = [](Draw& d) -> uint64_t {
    const uint64_t kind = d.Below(8);
    if (kind == 0) return d.Extreme();
    if (kind <= 2) return d.Value(ref::Real(d.Below(12)) - 4);
    return d.type == ref::kBool && kind <= 4 ? 0 : d.Bits();
  };
  return Generate(type, length, element, seed);
}

ref::Array Mask(size_t length, double density) {
  return Generate(
      ref::kBool, length, [&](Draw& d) { return d.Uniform() < density ? 1 + d.Below(255) : 0; }, 1);
}

ref::Array Telling(const ref::Type& type, size_t length, const ref::Fold& fold) {
  using enum ref::Operator;
  const bool adds = fold.op == kSum || fold.op == kMean || fold.op == kBitXor;
  ref::Array array;
  if (fold.op == kAny || fold.op == kAll) {
    array = NearlyAll(type, length, fold.op == kAll);
  } else if (fold.op == kBitAnd || fold.op == kBitOr) {
    array = Generate(type, length, [&](Draw& d) { return FewBits(d, fold.op == kBitAnd); });
  } else if (fold.type && fold.type->is_float() != type.is_float()) {
    array = Modest(type, length, fold);
  } else if (type == ref::kBool) {
    array =
        adds ? Mask(length, 0.5) : NearlyAll(type, length, fold.op != kMax && fold.op != kArgMax);
  } else if (adds) {
    array = Generate(type, length,
                     [](Draw& d) { return d.type.is_float() ? d.Value(d.Normal()) : d.Bits(); });
  } else if (fold.op == kProduct) {
    array = type.is_float() ? FloatFactors(type, length)
                            : Generate(type, length, [](Draw& d) { return d.Bits() | 1; });
  } else {
    array = Generate(type, length, Widening);
  }
  if (fold.reverse) std::ranges::reverse(array.bits);
  return array;
}

ref::Array WithNans(ref::Array array, double share) {
  const auto element = [&](Draw& d) {
    return d.Uniform() < share || d.index == d.length * 3 / 5 ? d.Nan() : array.bits[d.index];
  };
  return Generate(array.type, array.size(), element, 2);
}

ref::Array Specials(const ref::Type& type) {
  if (type == ref::kBool) return {type, {0, 1, 2, 255}};
  ref::Array array = ref::Array::Of(type, {1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 65, -1, -2, -7});
  if (type.is_float()) {
    ref::Append(ref::Array::Of(type, {0.1, 0.5, -0.5, 1.5, -2.5, 1e-3}), array);
  }
  // Around these lie the largest floats, the subnormals, and NaNs.
  for (const uint64_t centre : {uint64_t{0}, type.top_bit(), ref::Encode(type, ref::Lowest(type)),
                                ref::Encode(type, ref::Highest(type))}) {
    for (const int step : {-1, 0, 1}) array.bits.push_back((centre + step) & type.mask());
  }
  return array;
}

ref::Array Counts(const ref::Type& type, size_t length, size_t bound, uint64_t seed) {
  return Generate(type, length, [&](Draw& d) { return d.Value(d.Below(bound)); }, seed);
}

ref::Array Places(const ref::Type& type, size_t length, size_t size) {
  return Generate(type, length, [&](Draw& d) {
    const ref::Real place = d.Below(std::min<ref::Real>(size, ref::Highest(type)));
    return d.Value(type.kind == ref::Type::kSigned && d.Below(2) == 0 ? -1 - place : place);
  });
}

ref::Array Tied(const ref::Type& type, size_t length, size_t distinct, uint64_t seed) {
  ref::Array values = Mixed(type, distinct);
  if (type.is_float())
    ref::Append(ref::Array::Of(type, {0.0, -0.0, ref::kNan, -ref::kNan}), values);
  return Generate(type, length, [&](Draw& d) { return values.bits[d.Below(values.size())]; }, seed);
}

ref::Array Ordered(const ref::Array& array) { return ref::Take(array, ref::ArgSort(array, false)); }

ref::Array Offsets(size_t length, Cut cut) {
  Draw draw{.type = ref::kInt64, .length = length, .random = std::mt19937_64(length)};
  ref::Array offsets{ref::kInt64, {0}};
  for (; offsets.bits.back() < length; ++draw.index) {
    offsets.bits.push_back(std::min(offsets.bits.back() + NextSegmentLength(draw, cut), length));
  }
  if (cut == Cut::kSparse) offsets.bits.insert(offsets.bits.end(), 2, length);
  return offsets;
}

ref::Array RunKeys(const ref::Type& type, const ref::Array& offsets) {
  size_t segment = 0;
  return Generate(type, offsets.bits.back(), [&](Draw& d) -> uint64_t {
    while (offsets.bits[segment + 1] <= d.index) ++segment;
    if (type == ref::kBool) return segment % 2 * (1 + d.Below(255));
    if (!type.is_float()) return d.Scattered(segment);
    if (d.Below(d.length / 2 + 4) == 0) return d.Nan();
    return d.Value(segment % 5 == 2 ? d.Sign() * 0 : static_cast<double>(segment % 101) - 50);
  });
}

std::vector<ref::Type> NamedTypesFor(const ref::Type& type, size_t turn) {
  std::vector<ref::Type> types =
      Variants<ref::Type>({ref::kInt8, ref::kFloat32, ref::kInt32, ref::kFloat64, ref::kBool,
                           ref::kFloat16, ref::kUint64},
                          1, turn);
  if (!type.is_float()) types.push_back(type);
  return types;
}

std::span<const Distribution> Distributions() { return kDistributions; }

}  // namespace warpmill::conformance
