cmake_minimum_required(VERSION 4.4)
project(warpmill VERSION 0.1.0 LANGUAGES CXX)

option(WARPMILL_TESTS "Build the tests and the benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "warpmill needs GCC 16, not ${CMAKE_CXX_COMPILER_VERSION}; ./dev installs it")
endif()

# But kernels/ keeps to C++20, the newest that NVRTC and nvcc 13.0 know.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Prebuilt Abseil links only with NDEBUG. Both backends must round every product, so none is fused.
add_compile_definitions(NDEBUG)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffp-contract=off>")

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
# FindCUDAToolkit would need nvcc, which the daemon does not.
set(cuda_suffixes targets/x86_64-linux/include targets/x86_64-linux/lib)
find_path(WARPMILL_CUDA_INCLUDE cuda.h PATH_SUFFIXES ${cuda_suffixes} REQUIRED)
find_library(WARPMILL_NVRTC nvrtc PATH_SUFFIXES ${cuda_suffixes} REQUIRED)

include(cmake/sanitizers.cmake)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(server)
add_subdirectory(clients)
if(WARPMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)
