find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

add_library(warpmill_cpu STATIC
  evaluator.cc fold.cc folder.cc group.cc host_memory.cc map.cc node_loops.cc open.cc parallel.cc
  places.cc scatter.cc segmented_reduce.cc select.cc sort.cc)
target_link_libraries(warpmill_cpu
  PUBLIC warpmill_backend
  PRIVATE absl::flat_hash_map absl::function_ref hwy::hwy hwy::hwy_contrib TBB::tbb)

# Below -O3, GCC keeps a fold's lanes in memory, which takes two to three times as long.
if(NOT WARPMILL_SANITIZER)
  target_compile_options(warpmill_cpu PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
# These let loops be vectorised, and change no result: nothing reads errno or the floating-point
# flags. One vectorised loop a function is enough, since chunks are long.
target_compile_options(warpmill_cpu PRIVATE
  -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)
