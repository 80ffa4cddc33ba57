add_subdirectory(memory)
add_subdirectory(plan)
add_subdirectory(backend)
add_subdirectory(engine)
add_subdirectory(rpc)

add_executable(warpmilld main.cc)
target_compile_definitions(warpmilld PRIVATE WARPMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpmilld PRIVATE warpmill_rpc warpmill_health warpmill_cpu warpmill_cuda absl::flags
                                        absl::flags_parse absl::log_globals absl::log_initialize absl::time)
