#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_topk.cuh>

#include "tests/bench/peer_groups.h"
#include "tests/bench/peer_version.cuh"

namespace warpmill::bench::peer {

// CUB offers no other requirements.
Peer TopK(Type type) {
  if (type != Type::kF32) return nullptr;
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    namespace execution = cuda::execution;
    return cub::DeviceTopK::MaxKeys(scratch, bytes, in[0].as<float>(), out[0].as<float>(),
                                    in[0].length, out[0].length,
                                    execution::require(execution::determinism::not_guaranteed,
                                                       execution::output_ordering::unsorted));
  };
}

Peer SegmentedSum(Type type) {
  if (type != Type::kU32) return nullptr;
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    const int* offsets = in[1].as<int>();
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in[0].as<uint32_t>(),
                                           out[0].as<uint32_t>(), in[1].length - 1, offsets,
                                           offsets + 1);
  };
}

Peer SegmentedSort(Type key) {
  if (key != Type::kU32) return nullptr;
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    const int* offsets = in[1].as<int>();
    return cub::DeviceSegmentedSort::SortKeys(scratch, bytes, in[0].as<uint32_t>(),
                                              out[0].as<uint32_t>(), in[0].length, in[1].length - 1,
                                              offsets, offsets + 1);
  };
}

}  // namespace warpmill::bench::peer
