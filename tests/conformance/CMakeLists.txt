warpmill_test(conformance_test SHARDS 4
  SOURCES daemon.cc data.cc functions.cc lengths.cc random_plan.cc sweep.cc trial.cc wire.cc
          bins_test.cc expression_test.cc faults_test.cc fusion_test.cc jobs_test.cc large_test.cc
          moving_test.cc ordering_test.cc places_test.cc property_test.cc reduce_test.cc
          scan_test.cc segments_test.cc select_test.cc short_test.cc sort_test.cc traps_test.cc
  LIBRARIES warpmill_client warpmill_kernels warpmill_messages warpmill_reference)
add_dependencies(conformance_test warpmilld)
