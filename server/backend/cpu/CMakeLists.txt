find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

add_library(warpmill_cpu STATIC
  evaluator.cc fold.cc folder.cc group.cc host_memory.cc map.cc node_loops.cc open.cc parallel.cc
  places.cc scatter.cc segmented_reduce.cc select.cc sort.cc)
target_link_libraries(warpmill_cpu
  PUBLIC warpmill_backend
  PRIVATE absl::flat_hash_map absl::function_ref hwy::hwy hwy::hwy_contrib TBB::tbb)

# These let loops be vectorised, and change no result: nothing reads errno or the floating-point
# flags. One vectorised loop a function is enough, since chunks are long.
target_compile_options(warpmill_cpu PRIVATE
  -fno-math-errno -fno-trapping-math
  "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>")
