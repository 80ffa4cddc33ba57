add_subdirectory(memory)
add_subdirectory(plan)
add_subdirectory(backend)
add_subdirectory(engine)
add_subdirectory(rpc)

# All of the daemon, for it and for the tests' own to link.
add_library(warpmill_main OBJECT devices.cc log.cc main.cc process.cc watchdog.cc)
target_compile_definitions(warpmill_main PRIVATE WARPMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpmill_main PUBLIC warpmill_rpc warpmill_cpu warpmill_cuda warpmill_compiler
                                           absl::flags absl::flags_parse
                                           absl::log_globals absl::log_initialize absl::log_sink_registry absl::time)

add_executable(warpmilld)
target_link_libraries(warpmilld PRIVATE warpmill_main)
