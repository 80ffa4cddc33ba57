# Another project, whose own kernel uses the installed headers. It is only compiled.
cmake_minimum_required(VERSION 4.4)
set(CMAKE_CUDA_ARCHITECTURES 90-virtual)
project(uses_kernels LANGUAGES CUDA)

find_package(warpmill 0.1 REQUIRED COMPONENTS kernels)

add_library(row_sums OBJECT row_sums.cu)
target_link_libraries(row_sums PRIVATE warpmill::kernels)
