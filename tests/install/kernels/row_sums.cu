#include "kernels/block/reduce.cuh"

inline constexpr int kRowLength = 256;

// A block for each row, and a thread for each element.
__global__ void RowSums(const double* rows, double* sums) {
  using Reduce = warpmill::kernels::BlockReduce<warpmill::kernels::folds::Sum<double>, kRowLength>;
  __shared__ Reduce::Storage storage;
  const double sum = Reduce::Reduce(rows[blockIdx.x * kRowLength + threadIdx.x], storage);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
