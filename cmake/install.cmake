# A plain install gives the component `programs`. A bundle adds any of `tests` and `bench`, and then
# `libraries`.

get_target_property(grpc_library gRPC::grpc++ LOCATION)
cmake_path(GET grpc_library PARENT_PATH library_dir)

function(install_programs component)
  cmake_parse_arguments(PARSE_ARGV 1 install "" "" "TARGETS;OPTIONS")
  set_target_properties(${install_TARGETS} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                      INSTALL_RPATH "${library_dir}:$ORIGIN/../lib")
  install(TARGETS ${install_TARGETS} COMPONENT ${component} ${install_OPTIONS})
endfunction()

install_programs(programs TARGETS warpmilld warpmill_demo)
if(WARPMILL_TESTS)
  add_dependencies(warpmill_tests warpmill_sort_example)
  get_target_property(test_programs warpmill_tests MANUALLY_ADDED_DEPENDENCIES)
  install_programs(tests TARGETS ${test_programs} OPTIONS EXCLUDE_FROM_ALL)
  install_programs(bench TARGETS warpmill_bench OPTIONS EXCLUDE_FROM_ALL)
  install(PROGRAMS scripts/run-tests TYPE BIN COMPONENT tests EXCLUDE_FROM_ALL)
endif()

install(CODE "set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
              set(CMAKE_STRIP [[${CMAKE_STRIP}]])"
        SCRIPT cmake/install_libraries.cmake COMPONENT libraries EXCLUDE_FROM_ALL)
