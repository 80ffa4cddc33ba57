add_executable(warpmill_demo demo.cc)
target_link_libraries(warpmill_demo PRIVATE warpmill::client warpmill_base absl::str_format)
add_dependencies(warpmill_demo warpmilld)

add_executable(warpmill_sort_example sort.cc)
target_link_libraries(warpmill_sort_example PRIVATE warpmill::client)
