// The right answers to the operations that others are built on, found in the most obvious way.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/reference/answer.h"
#include "tests/reference/elements.h"

namespace warpmill::reference {

// The INT64 indices of a stable sort, with NaNs last.
Array ArgSort(const Array& keys, bool descending);
Array Take(const Array& values, const Array& indices);
// What a keys-only sort gives, from what a stable one does: only zeros and NaNs move.
Array BreakTies(Array sorted, bool descending);

// Whether `a` comes before `b` in an ascending sort.
bool Precedes(Real a, Real b);

// Numbered as in the protocol.
enum class Operator {
  kSum = 1,
  kProduct,
  kMin,
  kMax,
  kArgMin,
  kArgMax,
  kAny,
  kAll,
  kCount,
  kMean,
  kBitAnd,
  kBitOr,
  kBitXor,
};

struct Fold {
  Operator op = Operator::kSum;
  std::optional<Type> type = {};
  std::optional<Real> initial = {};  // The result's type holds it.
  bool skip_nan = false;
  // For a scan.
  bool exclusive = false;
  bool reverse = false;
};

// The type in which a fold takes its elements.
Type FoldedType(const Type& element, const Fold& fold);

// One scalar; or for kArgMin and kArgMax, the index and the element. None if it is an error.
std::vector<Answer> Reduce(const Array& array, const Fold& fold);
// The same for a segment, of which no reduction is an error.
std::vector<Answer> ReduceSegment(const Array& array, const Fold& fold);
Answer Scan(const Array& array, const Fold& fold);

}  // namespace warpmill::reference
