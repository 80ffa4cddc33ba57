// The lengths at which a kernel changes what it does, for tests to probe.
#pragma once

#include <initializer_list>

#include "kernels/tuning/sort.h"
#include "kernels/tuning/tiles.h"

namespace warpmill::kernels {

enum class Primitive : u8 { kMap, kReduce, kScan, kSelect, kSort };

// Visits the boundaries of every architecture's policy for a plain array. Some come more than once.
template <class Visit>
void ForEachBoundary(Primitive primitive, int element_width, Visit visit) {
  for (const Architecture& architecture : kArchitectures) {
    if (primitive == Primitive::kSort) {
      for (const int payload_bytes : {0, 4, 8}) {
        const SortPolicy policy = SortPolicyFor(architecture, {element_width, payload_bytes});
        visit(i64{policy.Capacity()});
        visit(i64{policy.Quick().Capacity()});
        visit(i64{policy.Quick().Capacity()} * 2);
        visit(i64{policy.longest_merged});
        visit(i64{policy.BucketSize()} * 256);  // The most that one split can handle.
      }
      continue;
    }
    const RowShape row{element_width, element_width, element_width};
    const TilePolicy policy = primitive == Primitive::kMap      ? MapPolicy(row)
                              : primitive == Primitive::kReduce ? ReducePolicy(row)
                              : primitive == Primitive::kScan   ? ScanPolicy(architecture, row)
                                                                : SelectPolicy(architecture, row);
    visit(i64{kWarpSize} * policy.items * policy.batch);
    visit(i64{policy.threads} * policy.items * 2);  // The most of a short array in one tile.
    visit(i64{policy.WarpSize()});
    visit(i64{policy.TileSize()});
    visit(i64{policy.TileSize()} * kWarpSize);  // The second level of the tile prefix.
  }
}

}  // namespace warpmill::kernels
