#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
#include "kernels/device/rows.cuh"

namespace warpmill::kernels {

// Counts how often each bin occurs in the rows, on chip. The blocks of a row of the grid take turns
// at the tiles, and count one window of the bins; none may get 2^32 rows.
template <TilePolicy kPolicy, class SourceType>
WARPMILL_DEVICE void DeviceCount(const SourceType& source, const ScatterArgs& args) {
  using Bin = BitsOf<TupleElement<0, RowOf<SourceType>>>;
  u32* counts = DynamicShared<u32>();
  const u32 first_bin = blockIdx.y * args.window;
  const u32 bins = u32(Min<i64>(args.window, args.size - first_bin));
  for (u32 i = threadIdx.x; i < bins; i += kPolicy.threads) counts[i] = 0;
  __syncthreads();

  ForEachRow<kPolicy>(source, args.length, [&](const auto& row, i64 /*index*/) {
    const Bin slot = Bin(row.first) - first_bin;
    if (slot < bins) atomicAdd(&counts[u32(slot)], 1);
  });
  __syncthreads();
  for (u32 i = threadIdx.x; i < bins; i += kPolicy.threads) {
    if (counts[i] != 0) AtomicAdd(static_cast<u64*>(args.output) + first_bin + i, counts[i]);
  }
}

}  // namespace warpmill::kernels
