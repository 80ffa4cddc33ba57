warpmill_test(planner_test SOURCES planner_test.cc LIBRARIES warpmill_plan)
