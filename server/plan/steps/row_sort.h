// Sorts the rows of a table by any number of keys, with the primitive that sorts by one.
#pragma once

#include <optional>
#include <vector>

#include "server/plan/steps/context.h"
#include "server/plan/steps/segments.h"
#include "server/plan/steps/word.h"

namespace warpmill::plan {

struct RowSort {
  std::vector<SortKey> keys;
  // The arrays to bring into order, keys among them if they are wanted.
  Values columns;
  bool wants_indices = false;
  // Whether rows whose keys tie keep their order. If not, floats that tie are ordered by their
  // bits.
  bool stable = true;
  const Segments* segments = nullptr;

  struct Outcome {
    Values columns;
    std::optional<Value> indices;  // From the start of the whole array.
  };
  Outcome Run() const;
};

}  // namespace warpmill::plan
