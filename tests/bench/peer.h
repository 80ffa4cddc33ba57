// CUB's natural call for each operation. A Peer is empty for types that are not instantiated.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "tests/bench/column.h"

namespace warpmill::bench {

using Columns = std::span<const Column>;

// Starts work on the default stream or, if `scratch` is null, only sets `scratch_bytes`.
using Peer =
    std::function<cudaError_t(void* scratch, size_t& scratch_bytes, Columns in, Columns out)>;

namespace peer {

// keys -> keys
Peer SortKeys(Type key);
// keys, values -> keys, values
Peer SortPairs(Type key, Type value);

// elements -> their sum, or their inclusive sums, in the same type
Peer Sum(Type type);
Peer Scan(Type type);
// The same for float32, but adding in float64 as warpmill does.
Peer PreciseSum();
Peer PreciseScan();

// elements -> int64 index, element
Peer ArgMax(Type type);
// elements -> those below Quantile(position), int64 count
Peer SelectBelow(Type type, uint64_t position);

}  // namespace peer
}  // namespace warpmill::bench
