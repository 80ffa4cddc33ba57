#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "tests/bench/data.h"
#include "tests/bench/peer.h"
#include "tests/bench/peer_groups.h"
#include "tests/bench/peer_version.cuh"

namespace warpmill::bench::peer {
namespace {

template <class T>
struct Below {
  T bound;
  __device__ bool operator()(T x) const { return x < bound; }
};

}  // namespace

Peer Sum(Type type) {
  return VisitType(type, [&]<class T>() -> Peer {
    return [](void* scratch, size_t& bytes, Columns in, Columns out) {
      return cub::DeviceReduce::Sum(scratch, bytes, in[0].as<T>(), out[0].as<T>(), in[0].length);
    };
  });
}

Peer Scan(Type type) {
  return VisitType(type, [&]<class T>() -> Peer {
    return [](void* scratch, size_t& bytes, Columns in, Columns out) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in[0].as<T>(), out[0].as<T>(),
                                           in[0].length);
    };
  });
}

// CUB adds in the type of the initial value.
Peer PreciseSum() {
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DeviceReduce::Reduce(scratch, bytes, in[0].as<float>(), out[0].as<float>(),
                                     in[0].length, cuda::std::plus<>(), 0.0);
  };
}

Peer PreciseScan() {
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DeviceScan::InclusiveScanInit(scratch, bytes, in[0].as<float>(), out[0].as<float>(),
                                              cuda::std::plus<>(), 0.0, in[0].length);
  };
}

Peer ArgMax(Type type) {
  return VisitType(type, [&]<class T>() -> Peer {
    return [](void* scratch, size_t& bytes, Columns in, Columns out) {
      return cub::DeviceReduce::ArgMax(scratch, bytes, in[0].as<T>(), out[1].as<T>(),
                                       out[0].as<int64_t>(), in[0].length);
    };
  });
}

Peer SelectBelow(Type type, uint64_t position) {
  return VisitType(type, [&]<class T>() -> Peer {
    const Below<T> below = {Quantile<T>(position)};
    return [below](void* scratch, size_t& bytes, Columns in, Columns out) {
      return cub::DeviceSelect::If(scratch, bytes, in[0].as<T>(), out[0].as<T>(),
                                   out[1].as<int64_t>(), in[0].length, below);
    };
  });
}

Peer PartitionBelow(Type type, uint64_t position) {
  if (type != Type::kU32) return nullptr;
  const Below<uint32_t> below = {Quantile<uint32_t>(position)};
  return [below](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DevicePartition::If(scratch, bytes, in[0].as<uint32_t>(), out[0].as<uint32_t>(),
                                    out[1].as<int64_t>(), in[0].length, below);
  };
}

}  // namespace warpmill::bench::peer
