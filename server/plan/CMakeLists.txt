# What backends need of the planner: headers that include no protocol message.
add_library(warpmill_operations INTERFACE)
target_link_libraries(warpmill_operations INTERFACE warpmill_base warpmill_kernels absl::hash)

add_library(warpmill_plan
  elementwise.cc fusion.cc graph.cc passes.cc places.cc planner.cc program.cc promotion.cc
  schedule.cc scope.cc terms.cc value.cc wire.cc
  steps/fold.cc steps/select.cc steps/sort.cc steps/steps.cc)
target_link_libraries(warpmill_plan PUBLIC warpmill_operations warpmill_messages absl::flat_hash_map
                                           absl::flat_hash_set)
