#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <cstddef>

#include "tests/bench/peer_groups.h"
#include "tests/bench/peer_version.cuh"

namespace warpmill::bench::peer {
namespace {

template <class Key>
cudaError_t CallEncode(void* scratch, size_t& bytes, Columns in, Columns out) {
  return cub::DeviceRunLengthEncode::Encode(scratch, bytes, in[0].as<Key>(), out[0].as<Key>(),
                                            out[1].as<int>(), out[2].as<int64_t>(), in[0].length);
}

template <class Key, class Value>
cudaError_t CallReduceByKey(void* scratch, size_t& bytes, Columns in, Columns out) {
  return cub::DeviceReduce::ReduceByKey(scratch, bytes, in[0].as<Key>(), out[0].as<Key>(),
                                        in[1].as<Value>(), out[1].as<Value>(), out[2].as<int64_t>(),
                                        cuda::std::plus<>(), in[0].length);
}

struct ToDouble {
  __host__ __device__ double operator()(float x) const { return x; }
};

// Runs `second` on what `first` gives, which is two columns like its inputs. The scratch holds
// those, and then what the two calls need in turn.
Peer Chain(Peer first, Peer second) {
  return [=](void* scratch, size_t& bytes, Columns in, Columns out) {
    constexpr size_t kAlignment = 256;
    size_t used = 0;
    const auto take = [&](size_t size) -> void* {
      void* const start = scratch != nullptr ? static_cast<std::byte*>(scratch) + used : nullptr;
      used += (size + kAlignment - 1) / kAlignment * kAlignment;
      return start;
    };
    const Column between[] = {{in[0].type, in[0].length, take(in[0].bytes())},
                              {in[1].type, in[1].length, take(in[1].bytes())}};
    void* const rest = take(0);
    size_t first_bytes = scratch != nullptr ? bytes - used : 0;
    size_t second_bytes = first_bytes;
    cudaError_t error = first(rest, first_bytes, in, between);
    if (error == cudaSuccess) error = second(rest, second_bytes, between, out);
    if (scratch == nullptr) bytes = used + std::max(first_bytes, second_bytes);
    return error;
  };
}

}  // namespace

Peer RunLengthEncode(Type key) {
  if (key == Type::kU8) return CallEncode<uint8_t>;
  if (key == Type::kU32) return CallEncode<uint32_t>;
  if (key == Type::kU64) return CallEncode<uint64_t>;
  return nullptr;
}

Peer NonTrivialRuns(Type key) {
  if (key != Type::kU32) return nullptr;
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DeviceRunLengthEncode::NonTrivialRuns(scratch, bytes, in[0].as<uint32_t>(),
                                                      out[0].as<int>(), out[1].as<int>(),
                                                      out[2].as<int64_t>(), in[0].length);
  };
}

Peer ReduceByKey(Type key, Type value) {
  if (key == Type::kU32 && value == Type::kF32) return CallReduceByKey<uint32_t, float>;
  if (key == Type::kI64 && value == Type::kF64) return CallReduceByKey<int64_t, double>;
  return nullptr;
}

// CUB adds in the type of the values that it reads.
Peer PreciseReduceByKey() {
  return [](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DeviceReduce::ReduceByKey(
        scratch, bytes, in[0].as<uint32_t>(), out[0].as<uint32_t>(),
        thrust::make_transform_iterator(in[1].as<float>(), ToDouble()), out[1].as<float>(),
        out[2].as<int64_t>(), cuda::std::plus<>(), in[0].length);
  };
}

Peer GroupSum(Type key, Type value) {
  if (key != Type::kI64 || value != Type::kF64) return nullptr;
  return Chain(SortPairs(key, value), ReduceByKey(key, value));
}

Peer Histogram(Type type, int bound) {
  if (type != Type::kI32) return nullptr;
  return [bound](void* scratch, size_t& bytes, Columns in, Columns out) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, in[0].as<int>(), out[0].as<int>(),
                                               out[0].length + 1, 0, bound, in[0].length);
  };
}

}  // namespace warpmill::bench::peer
