add_library(warpmill_regions ../memory/region.cc)
target_link_libraries(warpmill_regions PUBLIC warpmill_base)

add_library(
  warpmill_engine
  attempt.cc
  buffers.cc
  engine.cc
  holdings.cc
  interrupt.cc
  job.cc
  memory_budget.cc
  placement.cc
  queue_pool.cc
  resident.cc
  roster.cc
  secrets.cc
  waiting_line.cc
  workspace.cc)
target_link_libraries(warpmill_engine PUBLIC warpmill_backend warpmill_plan warpmill_regions absl::flat_hash_map
                                             absl::flat_hash_set absl::inlined_vector)
