find_package(re2 CONFIG REQUIRED)
find_package(CUDAToolkit 13 REQUIRED)
# The toolkit has an older CUB on nvcc's system path, which a plain -I comes before.
find_path(WARPMILL_CCCL_INCLUDE cub/version.cuh PATHS ${CMAKE_CUDA_COMPILER}/../.. PATH_SUFFIXES include/cccl
          NO_DEFAULT_PATH REQUIRED)

# The programs here link CUDA's runtime by its path, and no library of nvcc's own host compiler.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")

add_library(warpmill_bench_cuda EXCLUDE_FROM_ALL data.cu peer_linear.cu peer_runs.cu peer_segments.cu
                                                 peer_sort.cu)
target_include_directories(warpmill_bench_cuda PRIVATE ${PROJECT_SOURCE_DIR} ${WARPMILL_CCCL_INCLUDE})
target_link_libraries(warpmill_bench_cuda INTERFACE CUDA::cudart_static)

add_library(warpmill_policy_search tuner/search.cc)
target_link_libraries(warpmill_policy_search PUBLIC warpmill_routines absl::function_ref)

add_executable(warpmill_bench EXCLUDE_FROM_ALL client_side.cc engine_side.cc families.cc main.cc offsets.cc
                                               results.cc rows.cc stopwatch.cc sweep.cc table.cc task.cc
                                               trial.cc tuner/tuner.cc upload.cc)
target_link_libraries(
  warpmill_bench PRIVATE warpmill_bench_cuda warpmill_client warpmill_cuda warpmill_engine
                         warpmill_policy_search warpmill_service warpmill_site absl::flags_parse
                         absl::flags_usage absl::log_initialize re2::re2)

add_executable(warpmill_sharing_bench EXCLUDE_FROM_ALL sharing/load.cc sharing/main.cc)
target_link_libraries(warpmill_sharing_bench PRIVATE warpmill_site absl::flags_parse absl::flags_usage
                                                     absl::log_initialize absl::str_format)
add_dependencies(warpmill_bench warpmill_sharing_bench) # They are installed together.
