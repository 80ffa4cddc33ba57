#include <cub/device/device_radix_sort.cuh>

#include "tests/bench/peer.h"
#include "tests/bench/peer_version.cuh"

namespace warpmill::bench::peer {
namespace {

template <class Key>
cudaError_t CallSortKeys(void* scratch, size_t& bytes, Columns in, Columns out) {
  return cub::DeviceRadixSort::SortKeys(scratch, bytes, in[0].as<Key>(), out[0].as<Key>(),
                                        in[0].length);
}

template <class Key, class Value>
cudaError_t CallSortPairs(void* scratch, size_t& bytes, Columns in, Columns out) {
  return cub::DeviceRadixSort::SortPairs(scratch, bytes, in[0].as<Key>(), out[0].as<Key>(),
                                         in[1].as<Value>(), out[1].as<Value>(), in[0].length);
}

}  // namespace

Peer SortKeys(Type key) {
  return VisitType(key, [&]<class Key>() -> Peer { return CallSortKeys<Key>; });
}

Peer SortPairs(Type key, Type value) {
  // Values are only moved, so one type of each width serves.
  const size_t value_width = FactsOf(value).width;
  return VisitType(key, [&]<class Key>() -> Peer {
    if constexpr (sizeof(Key) >= 4) {
      if (value_width == 4) return CallSortPairs<Key, uint32_t>;
      if (value_width == 8) return CallSortPairs<Key, uint64_t>;
    }
    return nullptr;
  });
}

}  // namespace warpmill::bench::peer
