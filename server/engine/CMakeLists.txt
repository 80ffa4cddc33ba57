find_package(prometheus-cpp CONFIG REQUIRED GLOBAL)

add_library(
  warpmill_engine
  attempt.cc
  buffers.cc
  engine.cc
  holdings.cc
  interrupt.cc
  job.cc
  lane.cc
  lease.cc
  memory_budget.cc
  metrics.cc
  node.cc
  placement.cc
  resident.cc
  roster.cc
  secrets.cc
  sentry.cc
  station.cc
  tenant.cc
  tenants.cc
  trace.cc
  waiting_line.cc
  workspace.cc)
target_link_libraries(warpmill_engine
  PUBLIC warpmill_backend warpmill_plan prometheus-cpp::core absl::flat_hash_map
         absl::flat_hash_set absl::inlined_vector
  PRIVATE absl::time ${CMAKE_DL_LIBS})
target_include_directories(warpmill_engine SYSTEM PRIVATE ${WARPMILL_CUDA_INCLUDE}) # NVTX
