// Element types and arrays for the reference, which is plain, slow, and shares no code with the
// product. Every element is held as its bits, and understood as a long double.
#pragma once

#include <cstdint>
#include <limits>
#include <ostream>
#include <string_view>
#include <vector>

namespace warpmill::reference {

// Holds every element of every type exactly.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

inline constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
inline constexpr Real kNan = std::numeric_limits<Real>::quiet_NaN();

struct Type {
  enum Kind { kTruth, kSigned, kUnsigned, kFloat };

  std::string_view name;
  Kind kind;
  int width;              // In bytes.
  int fraction_bits = 0;  // Of a float.

  bool is_float() const { return kind == kFloat; }
  int bits() const { return 8 * width; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits()); }
  uint64_t top_bit() const { return uint64_t{1} << (bits() - 1); }

  bool operator==(const Type& other) const {
    return kind == other.kind && width == other.width && fraction_bits == other.fraction_bits;
  }
  friend std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.name; }
};

inline constexpr Type kBool = {"BOOL", Type::kTruth, 1};
inline constexpr Type kInt8 = {"INT8", Type::kSigned, 1};
inline constexpr Type kInt16 = {"INT16", Type::kSigned, 2};
inline constexpr Type kInt32 = {"INT32", Type::kSigned, 4};
inline constexpr Type kInt64 = {"INT64", Type::kSigned, 8};
inline constexpr Type kUint8 = {"UINT8", Type::kUnsigned, 1};
inline constexpr Type kUint16 = {"UINT16", Type::kUnsigned, 2};
inline constexpr Type kUint32 = {"UINT32", Type::kUnsigned, 4};
inline constexpr Type kUint64 = {"UINT64", Type::kUnsigned, 8};
inline constexpr Type kFloat16 = {"FLOAT16", Type::kFloat, 2, 10};
inline constexpr Type kBFloat16 = {"BFLOAT16", Type::kFloat, 2, 7};
inline constexpr Type kFloat32 = {"FLOAT32", Type::kFloat, 4, 23};
inline constexpr Type kFloat64 = {"FLOAT64", Type::kFloat, 8, 52};

inline constexpr Type kTypes[] = {kBool,   kInt8,   kInt16,   kInt32,    kInt64,   kUint8,  kUint16,
                                  kUint32, kUint64, kFloat16, kBFloat16, kFloat32, kFloat64};
inline constexpr Type kIntegerTypes[] = {kInt8,  kInt16,  kInt32,  kInt64,
                                         kUint8, kUint16, kUint32, kUint64};
inline constexpr Type kFloatTypes[] = {kFloat16, kBFloat16, kFloat32, kFloat64};

// Infinite for a float.
Real Lowest(const Type& type);
Real Highest(const Type& type);

// NumPy's `result_type`: the narrowest type of the lowest kind that holds all, or else FLOAT64.
Type CommonType(const std::vector<Type>& types);
inline Type CommonType(const Type& a, const Type& b) { return CommonType({a, b}); }

Real Decode(const Type& type, uint64_t bits);
// A float rounds to nearest, ties to even. An integer rounds towards zero, and saturates.
uint64_t Encode(const Type& type, Real value);

// Places in an array.
using Rows = std::vector<int64_t>;

struct Array {
  static Array Of(const Type& type, const std::vector<Real>& values);

  size_t size() const { return bits.size(); }
  Real operator[](size_t index) const { return Decode(type, bits[index]); }
  // As a result would hold it: a BOOL is 0 or 1.
  uint64_t Normal(size_t index) const {
    return type.kind == Type::kTruth ? bits[index] != 0 : bits[index];
  }

  Type type;
  std::vector<uint64_t> bits;
};

Array Take(const Array& values, const Rows& rows);
// As INT64.
Array Indices(const Rows& rows);
// From `begin` up to `end`.
Rows Range(int64_t begin, int64_t end);
// Onto an array of the same type.
void Append(const Array& more, Array& array);

// Whether a cast is allowed: it is not for a float whose whole part an integer `type` cannot hold.
bool CanCast(const Array& array, const Type& type);
// NumPy's `astype`. To its own type, a NaN keeps its bits.
Array Cast(const Array& array, const Type& type);

}  // namespace warpmill::reference
