warpmill_test(e2e_test SOURCES bad_input_test.cc harness.cc lifecycle_test.cc places_test.cc workspace_test.cc
              LIBRARIES warpmill_client warpmill_service)
add_dependencies(e2e_test warpmilld)
