# What backends need of the planner: headers that include no protocol message.
add_library(warpmill_operations INTERFACE)
target_link_libraries(warpmill_operations INTERFACE warpmill_base warpmill_kernels absl::hash)
