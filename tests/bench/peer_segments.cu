#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_topk.cuh>

#include "tests/bench/peer_groups.h"
#include "tests/bench/peer_version.cuh"

namespace warpmill::bench::peer {
namespace {

// CUB offers no other requirements.
template <class T>
cudaError_t CallTopK(void* scratch, size_t& bytes, Columns in, Columns out) {
  namespace execution = cuda::execution;
  return cub::DeviceTopK::MaxKeys(scratch, bytes, in[0].as<T>(), out[0].as<T>(), in[0].length,
                                  out[0].length,
                                  execution::require(execution::determinism::not_guaranteed,
                                                     execution::output_ordering::unsorted));
}

template <class T>
cudaError_t CallSegmentedSum(void* scratch, size_t& bytes, Columns in, Columns out) {
  const int* offsets = in[1].as<int>();
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in[0].as<T>(), out[0].as<T>(),
                                         in[1].length - 1, offsets, offsets + 1);
}

template <class Key>
cudaError_t CallSegmentedSort(void* scratch, size_t& bytes, Columns in, Columns out) {
  const int* offsets = in[1].as<int>();
  return cub::DeviceSegmentedSort::SortKeys(scratch, bytes, in[0].as<Key>(), out[0].as<Key>(),
                                            in[0].length, in[1].length - 1, offsets, offsets + 1);
}

}  // namespace

Peer TopK(Type type) {
  if (type == Type::kF32) return CallTopK<float>;
  if (type == Type::kI64) return CallTopK<int64_t>;
  return nullptr;
}

Peer SegmentedSum(Type type) {
  if (type == Type::kU32) return CallSegmentedSum<uint32_t>;
  if (type == Type::kU64) return CallSegmentedSum<uint64_t>;
  return nullptr;
}

Peer SegmentedSort(Type key) {
  if (key == Type::kU32) return CallSegmentedSort<uint32_t>;
  if (key == Type::kU64) return CallSegmentedSort<uint64_t>;
  return nullptr;
}

}  // namespace warpmill::bench::peer
