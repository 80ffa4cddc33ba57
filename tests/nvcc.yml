# nvcc, for the benchmark's CUB side and the examples of kernels. No release of it works with GCC 16,
# so it has an environment of its own, which `./dev` creates in .env/nvcc.
name: warpmill-nvcc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15
  - sysroot_linux-64=2.28
  - cuda-version=13.0
  - cuda-nvcc
  - cccl=3.2
  - libcurand-dev # Clang includes one of its headers when it lints CUDA.
