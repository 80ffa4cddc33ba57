// CUB's natural call for each operation that groups elements or works on segments. CUB is slow to
// compile, so these are instantiated only for a few types.
#pragma once

#include <cstdint>

#include "tests/bench/column.h"
#include "tests/bench/peer.h"

namespace warpmill::bench::peer {

// elements -> those below Quantile(position) and then the others in reverse, int64 count
Peer PartitionBelow(Type type, uint64_t position);

// keys -> each run's key, its int32 length, int64 count
Peer RunLengthEncode(Type key);
// keys -> the int32 offset and length of each run longer than one, int64 count
Peer NonTrivialRuns(Type key);
// keys, values -> each run's key, its sum, int64 count
Peer ReduceByKey(Type key, Type value);
// The same for uint32 and float32, but adding in float64 as warpmill does.
Peer PreciseReduceByKey();
// The same for unsorted keys: a sort of pairs, and then ReduceByKey().
Peer GroupSum(Type key, Type value);

// elements -> the int32 counts of even bins over [0, `bound`)
Peer Histogram(Type type, int bound);

// elements -> as many of the highest as the output holds, in any order
Peer TopK(Type type);

// elements, int32 offsets -> each segment's sum, in the same type
Peer SegmentedSum(Type type);
// keys, int32 offsets -> keys
Peer SegmentedSort(Type key);

}  // namespace warpmill::bench::peer
