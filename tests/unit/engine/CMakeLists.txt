warpmill_test(engine_test SOURCES engine_test.cc lane_test.cc memory_budget_test.cc placement_test.cc
                                  region_test.cc sharing_test.cc
              LIBRARIES warpmill_cpu warpmill_engine)
