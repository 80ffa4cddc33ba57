// From a list of edges between sparse ids to a symmetric matrix in compressed sparse rows. Loops
// are dropped, and parallel edges summed.
#pragma once

#include "warpmill/operations.h"

namespace warpmill::examples {

struct Edges {
  Array source;
  Array target;
  Array weight;
};

struct CsrMatrix {
  Array ids;      // Of each row and column, ascending.
  Array offsets;  // Where each row begins in the next two, and then their length.
  Array columns;
  Array weights;  // FLOAT64.
};

inline CsrMatrix EdgesToCsr(const Edges& edges) {
  // Each edge appears twice: forwards in the first half, and backwards in the second.
  const Distinct nodes = Unique(Concat({edges.source, edges.target}));
  const Array half = Length(edges.source);
  const Array& row = nodes.inverse;
  const Array column = Concat({Slice(row, {.start = half}), Slice(row, {.stop = half})});
  const Array weight = Concat({edges.weight, edges.weight});

  // One key for both coordinates makes the group-by a single sort.
  const Array width = Length(nodes.values);
  const Array keep = row != column;
  const Groups cells = GroupBy({Select(row * width + column, keep)},
                               {{Operator::kSum, Select(weight, keep), Type::kFloat64}});
  return {.ids = nodes.values,
          .offsets = SearchSorted(cells.keys[0], Arange(width + 1) * width),
          .columns = cells.keys[0] % width,
          .weights = cells.aggregates[0]};
}

}  // namespace warpmill::examples
