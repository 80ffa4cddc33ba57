find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Machine code for Hopper, and PTX for later cards.
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs that the benchmark's CUB side runs on")
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)

add_subdirectory(support)

# The benchmarks' host code counts towards their times, so it comes before the option below.
add_subdirectory(bench)

# Tests need no speed of their own, and compile twice as fast without it.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)

add_library(warpmill_test_support OBJECT support/no_skips_on_gpu.cc support/thread_sanitizer.cc)
target_link_libraries(warpmill_test_support PUBLIC warpmill_base GTest::gmock_main)

add_custom_target(warpmill_tests)

# warpmill_test(NAME SOURCES ... LIBRARIES ... [SHARDS N]) builds a GoogleTest program for CTest and
# the bundle. CTest starts it once for each test, or N times if that is too costly. Tests are
# labelled with their directory, such as unit/plan.
function(warpmill_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "SHARDS" "SOURCES;LIBRARIES")
  if(NOT name MATCHES "_test$")
    message(WARNING "Name ${name} so that it ends in _test, or a bundle's run-tests will miss it")
  endif()
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} warpmill_test_support)
  add_dependencies(warpmill_tests ${name})

  file(RELATIVE_PATH label ${CMAKE_CURRENT_FUNCTION_LIST_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(NOT test_SHARDS)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${label})
    return()
  endif()
  math(EXPR last "${test_SHARDS} - 1")
  foreach(shard RANGE ${last})
    add_test(NAME ${name}.${shard} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name}.${shard} PROPERTIES LABELS ${label}
                         ENVIRONMENT "GTEST_TOTAL_SHARDS=${test_SHARDS};GTEST_SHARD_INDEX=${shard}")
  endforeach()
endfunction()

add_subdirectory(reference)
add_subdirectory(unit)
add_subdirectory(client)
add_subdirectory(conformance)
add_subdirectory(e2e)
add_subdirectory(fuzz)
add_subdirectory(soak)
add_subdirectory(install)

# A test for each of pytest's files. `./dev test` installs the package and puts its Python on PATH.
set(python_tests ${PROJECT_SOURCE_DIR}/clients/python/tests)
file(GLOB_RECURSE files RELATIVE ${python_tests} CONFIGURE_DEPENDS ${python_tests}/test_*.py)
foreach(file IN LISTS files)
  add_test(NAME python/${file} COMMAND ${CMAKE_COMMAND} -E env python -m pytest -q ${python_tests}/${file})
  set_tests_properties(python/${file} PROPERTIES LABELS python
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
