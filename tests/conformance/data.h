// Inputs. The same arguments always give the same elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/reference/operations.h"

namespace warpmill::conformance {

namespace ref = reference;

// What a generator knows when it makes one element.
struct Draw {
  uint64_t Bits() { return random() & type.mask(); }
  uint64_t Below(uint64_t bound) { return random() % bound; }
  // In (0, 1).
  double Uniform() { return (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52; }
  double Normal() { return normal(random); }
  double Sign() { return Below(2) == 0 ? -1 : 1; }
  // From 0 at the first element to nearly 1 at the last.
  double Progress() const { return static_cast<double>(index) / static_cast<double>(length); }

  uint64_t Value(ref::Real value) const { return ref::Encode(type, value); }
  // From the lowest integer at -1 to the highest at 1. Floats go only to a thousand.
  uint64_t Scaled(double fraction) const;
  // Arbitrary bits, which depend only on `id`.
  uint64_t Scattered(uint64_t id) const;
  // Of either sign, and with any payload.
  uint64_t Nan();
  // A limit of the type, or a neighbour of one or of zero.
  uint64_t Extreme();

  ref::Type type;
  size_t length;
  size_t index = 0;
  std::mt19937_64 random;
  std::normal_distribution<double> normal = std::normal_distribution<double>();
};

// `element` gives bits.
ref::Array Generate(const ref::Type& type, size_t length,
                    absl::FunctionRef<uint64_t(Draw&)> element, uint64_t seed = 0);

// Any bits, with many ties and every special value.
ref::Array Mixed(const ref::Type& type, size_t length, uint64_t seed = 0);
// True, as any non-zero byte, with this probability.
ref::Array Mask(size_t length, double density);
// Elements on which every part of the array counts towards this fold, and no float overflows.
ref::Array Telling(const ref::Type& type, size_t length, const ref::Fold& fold);
// Replaces about this share of the elements, and at least one.
ref::Array WithNans(ref::Array array, double share);

// Every value at which some function behaves in a way of its own.
ref::Array Specials(const ref::Type& type);
// Whole numbers from 0 up to `bound`, or as far as the type goes.
ref::Array Counts(const ref::Type& type, size_t length, size_t bound, uint64_t seed = 0);
// Indices into an array of `size`, which is not 0. If the type is signed, half are negative.
ref::Array Places(const ref::Type& type, size_t length, size_t size);
// Of about `distinct` values, special ones among them.
ref::Array Tied(const ref::Type& type, size_t length, size_t distinct, uint64_t seed = 0);
// Ascending.
ref::Array Ordered(const ref::Array& array);

// Ways to cut an array into segments.
enum class Cut {
  kSingles,  // One element each.
  kTiny,     // From none to three.
  kSparse,   // Most are empty, the first and the last among them.
  kMedium,   // Up to a few warps.
  kSkewed,   // Of every magnitude.
  kHuge,     // Nearly all in one, between tiny ones.
  kWhole,
};
inline const std::vector<Cut> kCuts = {Cut::kSingles, Cut::kTiny, Cut::kSparse, Cut::kMedium,
                                       Cut::kSkewed,  Cut::kHuge, Cut::kWhole};
// As INT64.
ref::Array Offsets(size_t length, Cut cut);
// A run of equal keys for each segment. Among floats, some runs are zeros of either sign, and a few
// keys are NaNs.
ref::Array RunKeys(const ref::Type& type, const ref::Array& offsets);

// Types to ask a sum or a product of `type` for.
std::vector<ref::Type> NamedTypesFor(const ref::Type& type, size_t turn);

// Keys that are hard for some sort.
struct Distribution {
  std::string_view name;
  uint64_t (*element)(Draw&);
  bool floats_only = false;

  friend std::ostream& operator<<(std::ostream& out, const Distribution& d) {
    return out << d.name;
  }
};
std::span<const Distribution> Distributions();

}  // namespace warpmill::conformance
