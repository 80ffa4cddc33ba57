# Everything that building, testing and linting warpmill needs. `./dev` creates it in .env.
name: warpmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1.13
  - mold=2.40
  - zstd=1.5
  # Libraries
  - libgrpc=1.78
  - libprotobuf=6.33
  - libabseil=20260107
  - openssl=3
  - re2=2025.11
  - libhwy=1.4
  - tbb-devel=2022
  - prometheus-cpp=1.3
  - gtest=1.17
  - gmock=1.17
  - zlib=1.3
  # CUDA: the daemon needs NVRTC and the headers of the driver and NVTX; nvcc builds benchmarks
  - cuda-version=13.0
  - cuda-nvrtc-dev
  - cuda-driver-dev
  - cuda-nvtx-dev
  - cuda-cudart-dev
  - cuda-nvcc
  - cccl=3.2
  # Python: clients/python/pyproject.toml names the packages, which pip installs
  - python=3.12
  - pip>=25.1
  # Lint and fuzzing
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - libcurand-dev
  - shellcheck=0.11
