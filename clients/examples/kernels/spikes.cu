// A kernel of one's own, made of warpmill's warp and block layers. It needs no daemon.
//
// It finds the spikes in a signal: the samples that lie far above the median of their window.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

#include "kernels/block/scan.cuh"
#include "kernels/core/key_order.h"
#include "kernels/warp/sort.cuh"

namespace wk = warpmill::kernels;

constexpr int kItems = 4;                        // Samples for each thread.
constexpr int kWindow = kItems * wk::kWarpSize;  // For each warp.
constexpr int kThreads = 256;
constexpr int kTile = kItems * kThreads;  // For each block.
constexpr float kMargin = 2.5F;

// The upper median of the warp's samples. The sort takes unsigned codes, in the floats' order.
__device__ float WarpMedian(const wk::Array<float, kItems>& samples) {
  const wk::KeyOrderOf<float> order(wk::OrderSpec::Of<float>(/*descending=*/false));
  wk::Array<wk::u32, kItems> codes;
  for (int i = 0; i < kItems; ++i) codes[i] = order.Encode(wk::BitCast<wk::u32>(samples[i]));
  wk::WarpGroupSort(codes, wk::kWarpSize);
  return wk::BitCast<float>(order.Decode(wk::Shuffle(codes[0], wk::kWarpSize / 2)));
}

// Each block lists the indices of its tile's spikes, in order, at the start of its part of
// `spikes`, and counts them.
__global__ void FindSpikes(const float* signal, int* spikes, wk::u32* counts) {
  using Places = wk::BlockScan<wk::folds::Sum<wk::u32>, kThreads>;
  __shared__ Places::Storage storage;

  const int tile = int(blockIdx.x) * kTile;
  const int first = tile + int(threadIdx.x) * kItems;
  wk::Array<float, kItems> samples;
  for (int i = 0; i < kItems; ++i) samples[i] = signal[first + i];
  const float limit = WarpMedian(samples) + kMargin;

  wk::u32 count = 0;
  for (const float sample : samples.items) count += sample > limit ? 1 : 0;
  const Places places(count, storage);
  int* out = spikes + tile + places.Exclusive();
  for (int i = 0; i < kItems; ++i) {
    if (samples[i] > limit) *out++ = first + i;
  }
  const wk::u32 total = places.Total();  // Whole warps must ask.
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T>
auto AllocateManaged(size_t count) {
  T* memory = nullptr;
  Check(cudaMallocManaged(&memory, count * sizeof(T)));
  return std::unique_ptr<T[], cudaError_t (*)(void*)>(memory, cudaFree);
}

std::vector<int> SpikesOnDevice(const std::vector<float>& signal) {
  const size_t tiles = signal.size() / kTile;
  const auto samples = AllocateManaged<float>(signal.size());
  const auto spikes = AllocateManaged<int>(signal.size());
  const auto counts = AllocateManaged<wk::u32>(tiles);
  std::copy(signal.begin(), signal.end(), samples.get());
  FindSpikes<<<tiles, kThreads>>>(samples.get(), spikes.get(), counts.get());
  Check(cudaGetLastError());
  Check(cudaDeviceSynchronize());

  std::vector<int> all;
  for (size_t tile = 0; tile < tiles; ++tile) {
    const int* listed = &spikes[tile * kTile];
    all.insert(all.end(), listed, listed + counts[tile]);
  }
  return all;
}

std::vector<int> SpikesOnHost(const std::vector<float>& signal) {
  std::vector<int> all;
  for (int first = 0; first < int(signal.size()); first += kWindow) {
    std::vector<float> window(signal.begin() + first, signal.begin() + first + kWindow);
    std::sort(window.begin(), window.end());
    for (int i = first; i < first + kWindow; ++i) {
      if (signal[i] > window[kWindow / 2] + kMargin) all.push_back(i);
    }
  }
  return all;
}

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::fputs("This example needs an NVIDIA GPU, and a driver for CUDA 13.\n", stderr);
    return 77;  // What test drivers take for a skip.
  }

  // Noise on a slope that crosses zero, in whole tiles.
  std::vector<float> signal(500 * kTile);
  std::mt19937 bits(1);
  std::normal_distribution<float> noise;
  for (size_t i = 0; i < signal.size(); ++i) signal[i] = float(i) * 1e-4F - 20 + noise(bits);

  const std::vector<int> spikes = SpikesOnDevice(signal);
  const bool right = spikes == SpikesOnHost(signal);
  std::printf("%zu spikes in %zu samples; the host %s.\n", spikes.size(), signal.size(),
              right ? "agrees" : "DISAGREES");
  return right ? 0 : 1;
}
