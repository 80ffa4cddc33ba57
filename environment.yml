# What building, testing and linting warpmill need, but for tests/nvcc.yml. `./dev` creates it in .env.
name: warpmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=16
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - lld=22
  - zstd=1.5
  # Libraries
  - libgrpc=1.83
  - libprotobuf=7.35
  - libabseil=20260526
  - openssl=3
  - re2=2025.11
  - libhwy=1.4
  - tbb-devel=2023
  - prometheus-cpp=1.3
  - gtest=1.18
  - zlib=1.3
  # CUDA: the daemon needs NVRTC and the headers of the driver and NVTX. 13.0 is the NVRTC that the
  # kernels were tested and tuned with.
  - cuda-version=13.0
  - cuda-nvrtc-dev
  - cuda-driver-dev
  - cuda-nvtx-dev
  - cuda-cudart-dev
  # Python: clients/python/pyproject.toml names the packages, which pip installs
  - python=3.15
  - pip>=25.1
  # Lint and fuzzing
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - shellcheck=0.11
