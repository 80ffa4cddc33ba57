// The element-wise functions, as lists.
#pragma once

#include <vector>

#include "tests/reference/elements.h"
#include "warpmill/array.h"

namespace warpmill::conformance {

struct Unary {
  const char* name;
  Array (*apply)(const Array&);
};

struct Binary {
  const char* name;
  Array (*apply)(const Array&, const Array&);
  bool divides = false;  // An integer 0 on its right is an error.
};

std::vector<Unary> UnaryFunctions();
std::vector<Binary> Comparisons();
// The comparisons among them.
std::vector<Binary> BinaryFunctions();

// With no type: at the limits of `type`, and just and far past them.
std::vector<Array> EdgeConstants(const reference::Type& type);

}  // namespace warpmill::conformance
