// The plans behind lazy arrays. This alone reaches into the client, and includes the protocol.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/reference/outcome.h"
#include "warpmill/array.h"

namespace warpmill::conformance {

struct Uploaded {
  Resident array;
  std::vector<std::byte> bytes;
};

// What the reference makes of the plan that the client sends for `arrays`, whose resident inputs
// are all among `uploads`.
reference::Outcome Predict(const std::vector<Array>& arrays,
                           const std::vector<Uploaded>& uploads = {});

// The first result of a step that the client would never write, in text format. In it "$0" and so
// on stand for `operands`, whose steps are in the plan whether it names them or not.
Array WrittenStep(const std::string& text, const std::vector<Array>& operands);

}  // namespace warpmill::conformance
