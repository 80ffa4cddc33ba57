#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/reference/elements.h"

namespace warpmill::reference {

// What a result must be.
struct Answer {
  // Exactly these bits.
  Answer(Array exact) : array(std::move(exact)) {}  // NOLINT(google-explicit-constructor)

  // These bits, except that any NaN will do for another.
  static Answer Computed(Array array);

  // Whether only one number will do for each element.
  bool definite() const { return up_to.empty() || up_to == array.bits; }
  // Adds elements of the same type.
  void Append(const Answer& more);

  // Says how `result` falls short, if it does.
  std::optional<std::string> Fault(const Array& result) const;

  Array array;
  // For floats that are computed rather than moved: each may be anything from its element of
  // `array` up to this, and any NaN will do for another.
  std::vector<uint64_t> up_to;
};

}  // namespace warpmill::reference
