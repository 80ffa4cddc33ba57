// The right answer to each operation, found in the most obvious way.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "tests/reference/answer.h"
#include "tests/reference/elements.h"

namespace warpmill::reference {

// The INT64 indices of a stable sort, with NaNs last.
Array ArgSort(const Array& keys, bool descending);
Array Take(const Array& values, const Array& indices);
// What a keys-only sort gives, from what a stable one does: only zeros and NaNs move.
Array BreakTies(Array sorted, bool descending);

enum class Operator { kSum, kProduct, kMin, kMax, kArgMin, kArgMax, kAny, kAll };

struct Fold {
  Operator op;
  std::optional<Type> type = {};
  std::optional<Real> initial = {};  // The result's type holds it.
  bool skip_nan = false;
  // For a scan.
  bool exclusive = false;
  bool reverse = false;
};

// One scalar; or for kArgMin and kArgMax, the index and the element. None if it is an error.
std::vector<Answer> Reduce(const Array& array, const Fold& fold);
Answer Scan(const Array& array, const Fold& fold);

enum class Comparison { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual };
using Constant = std::variant<int64_t, uint64_t, double>;

// As NumPy 2 compares an array with a Python number.
Array Compare(const Array& array, Comparison comparison, Constant constant);
Array Select(const Array& values, const Array& mask);

}  // namespace warpmill::reference
