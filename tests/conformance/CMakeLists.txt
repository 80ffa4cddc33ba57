warpmill_test(conformance_test SHARDS 4
  SOURCES daemon.cc data.cc lengths.cc trial.cc
          jobs_test.cc places_test.cc reduce_test.cc scan_test.cc select_test.cc short_test.cc
          sort_test.cc traps_test.cc
  LIBRARIES warpmill_client warpmill_kernels warpmill_reference)
add_dependencies(conformance_test warpmilld)
