# What backends need of the planner: headers that include no protocol message.
add_library(warpmill_operations INTERFACE)
target_link_libraries(warpmill_operations INTERFACE warpmill_base warpmill_kernels absl::hash)

add_library(warpmill_plan
  elementwise.cc fusion.cc graph.cc lowering.cc passes.cc places.cc planner.cc primitives.cc
  program.cc promotion.cc schedule.cc scope.cc terms.cc uses.cc value.cc views.cc wire.cc
  steps/bins.cc steps/context.cc steps/fold.cc steps/generate.cc steps/group.cc steps/move.cc
  steps/reduction.cc steps/row_sort.cc steps/search.cc steps/segments.cc steps/select.cc
  steps/sort.cc steps/word.cc)
target_link_libraries(warpmill_plan PUBLIC warpmill_operations warpmill_messages absl::flat_hash_map
                                           absl::flat_hash_set)
