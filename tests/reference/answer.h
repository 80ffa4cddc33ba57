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

  // Says how `result` falls short, if it does.
  std::optional<std::string> Fault(const Array& result) const;

  Array array;
  // For floats that are computed rather than moved: each may be anything from its element of
  // `array` up to this, and any NaN will do for another.
  std::vector<uint64_t> up_to;
};

}  // namespace warpmill::reference
