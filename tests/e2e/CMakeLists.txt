add_executable(faulty_warpmilld sabotage.cc)
target_include_directories(faulty_warpmilld SYSTEM PRIVATE ${WARPMILL_CUDA_INCLUDE})
target_link_libraries(faulty_warpmilld PRIVATE warpmill_main)
add_dependencies(warpmill_tests faulty_warpmilld)

warpmill_test(
  e2e_test
  SOURCES bad_input_test.cc daemons.cc devices_test.cc harness.cc lifecycle_test.cc places_test.cc
          pressure_test.cc remote_test.cc restart_test.cc tenants_test.cc watching_test.cc workspace_test.cc
  LIBRARIES warpmill_certificates warpmill_client warpmill_health warpmill_service)
add_dependencies(e2e_test faulty_warpmilld warpmilld)
