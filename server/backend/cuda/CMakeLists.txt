include(compiler.cmake)

# Which kernels each operation needs. This part runs without a GPU.
add_library(warpmill_routines
  routines/groups.cc routines/map.cc routines/reduce.cc routines/routine.cc routines/scan.cc
  routines/scatter.cc routines/select.cc routines/sort.cc routines/sort_driver.cc routines/sort_layout.cc routines/source.cc
  routines/target.cc routines/tiling.cc routines/work_limit.cc)
target_link_libraries(warpmill_routines
  PUBLIC warpmill_backend absl::flat_hash_map
  PRIVATE absl::random_random absl::str_format)

add_library(warpmill_cuda
  common_operations.cc device.cc driver.cc kernel.cc pages.cc queue.cc routine_cache.cc)
target_include_directories(warpmill_cuda SYSTEM PRIVATE ${WARPMILL_CUDA_INCLUDE})
target_link_libraries(warpmill_cuda
  PUBLIC warpmill_backend
  PRIVATE warpmill_compiler warpmill_routines ${CMAKE_DL_LIBS})
