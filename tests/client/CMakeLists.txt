warpmill_test(client_test
  SOURCES array_test.cc connection_test.cc examples_test.cc memory_test.cc
  LIBRARIES warpmill_client)
add_dependencies(client_test warpmilld warpmill_demo warpmill_sort_example)
