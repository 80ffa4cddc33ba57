# A sanitized archive links only into sanitized programs.
if(WARPMILL_SANITIZER)
  return()
endif()

foreach(kind plain bundle)
  add_test(NAME install/${kind}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${kind} ${PROJECT_BINARY_DIR} "${CMAKE_PREFIX_PATH}")
  # Each install writes its manifest to the build directory.
  set_tests_properties(install/${kind} PROPERTIES LABELS install RESOURCE_LOCK install_manifest
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CUDAHOSTCXX=${CMAKE_CUDA_HOST_COMPILER};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()

# Never built here. It gives clang-tidy the flags for this file.
add_library(install_client_for_lint OBJECT EXCLUDE_FROM_ALL client/sort.cc)
target_link_libraries(install_client_for_lint PRIVATE warpmill::client)
