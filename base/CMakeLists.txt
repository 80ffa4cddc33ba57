add_library(warpmill_base INTERFACE)
target_include_directories(warpmill_base INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(warpmill_base INTERFACE absl::check absl::log absl::status absl::statusor absl::strings)
