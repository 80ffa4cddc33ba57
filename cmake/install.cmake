# A plain install gives the components `programs` and `development`, which go on using the libraries
# of the build's environment. The others are installed by name:
#
#   tests, bench         more programs
#   libraries            after all programs: what they link, so that they run anywhere
#   development_bundled  with `libraries`: lets programs be built without the environment, too
#   nvrtc                the compiler that the daemon needs on a GPU

get_target_property(grpc_library gRPC::grpc++ LOCATION)
cmake_path(GET grpc_library PARENT_PATH library_dir)

function(install_programs component)
  cmake_parse_arguments(PARSE_ARGV 1 install "" "" "TARGETS;OPTIONS")
  set_target_properties(${install_TARGETS} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                                      INSTALL_RPATH "${library_dir}:$ORIGIN/../lib")
  install(TARGETS ${install_TARGETS} ${install_OPTIONS} COMPONENT ${component})
endfunction()

install_programs(programs TARGETS warpmilld OPTIONS EXPORT warpmill)
install_programs(programs TARGETS warpmill_demo warpmill_sort_example)
install(DIRECTORY deploy/systemd DESTINATION share/warpmill COMPONENT programs)
include(cmake/install_package.cmake)

if(WARPMILL_TESTS)
  get_target_property(test_programs warpmill_tests MANUALLY_ADDED_DEPENDENCIES)
  install_programs(tests TARGETS ${test_programs} OPTIONS EXCLUDE_FROM_ALL)
  install_programs(bench TARGETS warpmill_bench warpmill_sharing_bench OPTIONS EXCLUDE_FROM_ALL)
  install(PROGRAMS scripts/run-tests TYPE BIN COMPONENT tests EXCLUDE_FROM_ALL)
endif()

install(CODE "set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
              set(CMAKE_STRIP [[${CMAKE_STRIP}]])"
        SCRIPT cmake/install_libraries.cmake COMPONENT libraries EXCLUDE_FROM_ALL)

# With their links: the daemon loads them by their sonames, and keys cached kernels by the full name.
file(REAL_PATH ${WARPMILL_NVRTC} nvrtc_library)
cmake_path(GET nvrtc_library PARENT_PATH nvrtc_dir)
file(GLOB nvrtc_files ${nvrtc_dir}/libnvrtc.so.* ${nvrtc_dir}/libnvrtc-builtins.so.*)
install(FILES ${nvrtc_files} DESTINATION lib COMPONENT nvrtc EXCLUDE_FROM_ALL)
