add_library(warpmill_base STATIC free_list.cc idle_timer.cc memory_limit.cc)
target_include_directories(warpmill_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warpmill_base PUBLIC absl::check absl::log absl::status absl::statusor absl::strings)
