#include "tests/reference/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace warpmill::reference {
namespace {

// The magnitude of each pattern of a 16-bit float, from zero up to that of infinity. The last
// stands for the next power of two, which is how rounding sees it.
std::vector<double> ListMagnitudes(int fraction_bits) {
  const int exponents = 1 << (15 - fraction_bits);
  const int bias = exponents / 2 - 1;
  std::vector<double> magnitudes;
  for (int bits = 0; bits <= (exponents - 1) << fraction_bits; ++bits) {
    const int exponent = bits >> fraction_bits;
    const int significand = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    magnitudes.push_back(std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits));
  }
  return magnitudes;
}

const std::vector<double>& Magnitudes(const Type& type) {
  static const std::vector<double> half = ListMagnitudes(kFloat16.fraction_bits);
  static const std::vector<double> brain = ListMagnitudes(kBFloat16.fraction_bits);
  return type.fraction_bits == kFloat16.fraction_bits ? half : brain;
}

Real DecodeShort(const Type& type, uint64_t bits) {
  const std::vector<double>& magnitudes = Magnitudes(type);
  const size_t index = bits & 0x7fff;
  if (index >= magnitudes.size()) return kNan;
  const Real magnitude = index + 1 == magnitudes.size() ? kInfinity : magnitudes[index];
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

uint64_t EncodeShort(const Type& type, Real value) {
  const std::vector<double>& magnitudes = Magnitudes(type);
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | 0x7fff;
  const Real magnitude = std::fabs(value);
  if (magnitude >= magnitudes.back()) return sign | (magnitudes.size() - 1);
  const size_t above = std::ranges::upper_bound(magnitudes, magnitude) - magnitudes.begin();
  const Real middle = (magnitudes[above - 1] + magnitudes[above]) / 2;
  const bool up = magnitude > middle || (magnitude == middle && above % 2 == 0);
  return sign | (up ? above : above - 1);
}

int64_t SignExtend(const Type& type, uint64_t bits) {
  return static_cast<int64_t>((bits ^ type.top_bit()) - type.top_bit());
}

constexpr Type kByKindAndWidth[] = {kBool,  kUint8,  kInt8,  kUint16,  kInt16,    kUint32,
                                    kInt32, kUint64, kInt64, kFloat16, kBFloat16, kFloat32};

bool Holds(const Type& wide, const Type& type) {
  if (type == kBool || wide == type) return true;
  if (!wide.is_float()) return Lowest(wide) <= Lowest(type) && Highest(type) <= Highest(wide);
  return wide.width > type.width;
}

}  // namespace

Real Lowest(const Type& type) {
  if (type.is_float()) return -kInfinity;
  return type.kind == Type::kSigned ? -Real(type.top_bit()) : 0;
}

Real Highest(const Type& type) {
  if (type.is_float()) return kInfinity;
  if (type.kind == Type::kTruth) return 1;
  return type.kind == Type::kSigned ? type.top_bit() - 1 : type.mask();
}

Type CommonType(const std::vector<Type>& types) {
  for (const Type& wide : kByKindAndWidth) {
    if (std::ranges::all_of(types, [&](const Type& type) { return Holds(wide, type); }))
      return wide;
  }
  return kFloat64;
}

Real Decode(const Type& type, uint64_t bits) {
  if (type.kind == Type::kTruth) return bits != 0 ? 1 : 0;
  if (type.kind == Type::kSigned) return SignExtend(type, bits);
  if (type.kind == Type::kUnsigned) return bits;
  if (type.width == 8) return std::bit_cast<double>(bits);
  if (type.width == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return DecodeShort(type, bits);
}

uint64_t Encode(const Type& type, Real value) {
  if (type.kind == Type::kTruth) return value != 0 ? 1 : 0;
  if (!type.is_float()) {
    value = std::isnan(value) ? 0 : std::clamp(value, Lowest(type), Highest(type));
    return (value < 0 ? -static_cast<uint64_t>(-value) : static_cast<uint64_t>(value)) &
           type.mask();
  }
  if (type.width == 8) return std::bit_cast<uint64_t>(static_cast<double>(value));
  if (type.width == 4) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return EncodeShort(type, value);
}

Array Array::Of(const Type& type, const std::vector<Real>& values) {
  Array array{type};
  for (const Real value : values) array.bits.push_back(Encode(type, value));
  return array;
}

Array Take(const Array& values, const Rows& rows) {
  Array taken{values.type};
  taken.bits.reserve(rows.size());
  for (const int64_t row : rows) taken.bits.push_back(values.Normal(row));
  return taken;
}

Array Indices(const Rows& rows) { return {kInt64, {rows.begin(), rows.end()}}; }

Rows Range(int64_t begin, int64_t end) {
  Rows rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

void Append(const Array& more, Array& array) {
  array.bits.insert(array.bits.end(), more.bits.begin(), more.bits.end());
}

bool CanCast(const Array& array, const Type& type) {
  if (!array.type.is_float() || type.is_float() || type == kBool) return true;
  return std::ranges::all_of(array.bits, [&](uint64_t bits) {
    const Real whole = std::trunc(Decode(array.type, bits));
    return Lowest(type) <= whole && whole <= Highest(type);
  });
}

Array Cast(const Array& array, const Type& type) {
  if (array.type == type && type != kBool) return array;
  const bool wraps = !array.type.is_float() && !type.is_float() && type != kBool;
  Array cast{type, std::vector<uint64_t>(array.size())};
  for (size_t i = 0; i < array.size(); ++i) {
    const uint64_t whole =
        array.type.kind == Type::kSigned ? SignExtend(array.type, array.bits[i]) : array.Normal(i);
    cast.bits[i] = wraps ? whole & type.mask() : Encode(type, array[i]);
  }
  return cast;
}

}  // namespace warpmill::reference
