add_executable(warpmill_soak footprint.cc main.cc problem.cc worker.cc)
target_link_libraries(warpmill_soak PRIVATE warpmill_site absl::flags_parse absl::flags_usage
                                            absl::log_initialize absl::str_format)
add_dependencies(warpmill_soak warpmilld)
add_dependencies(warpmill_tests warpmill_soak)

add_test(NAME soak COMMAND warpmill_soak --seconds=4 --clients=6 --devices=cpu,cpu --max_length=600000)
set_tests_properties(soak PROPERTIES LABELS soak)
