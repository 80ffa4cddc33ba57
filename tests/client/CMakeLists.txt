find_package(OpenSSL 3 REQUIRED)
include(pages.cmake)
include(equivalents.cmake)
include(snippets.cmake)

warpmill_test(client_test
  SOURCES array_test.cc connection_test.cc credentials_test.cc equivalents_test.cc examples_test.cc
          jobs_test.cc memory_test.cc relay.cc remote_test.cc restart_test.cc snippets_test.cc
  LIBRARIES warpmill_client warpmill_site OpenSSL::Crypto)
target_include_directories(client_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(client_test warpmilld warpmill_demo warpmill_sort_example warpmill_kernel_snippets)
