find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests need no speed of their own, and compile twice as fast without it.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)

# warpmill_test(NAME SOURCES ... LIBRARIES ...) builds a GoogleTest program and has CTest run it.
function(warpmill_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} warpmill_base GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(reference)
add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(e2e)
add_subdirectory(bench)
