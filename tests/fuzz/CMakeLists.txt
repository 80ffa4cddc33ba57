add_library(warpmill_exercise exercise.cc heap_run.cc plan_drawer.cc)
target_link_libraries(warpmill_exercise PUBLIC warpmill_cpu warpmill_plan)

warpmill_test(exercise_test SOURCES exercise_test.cc LIBRARIES warpmill_exercise)

# It links only in the preset `fuzz`.
add_executable(warpmill_fuzzer EXCLUDE_FROM_ALL plan_fuzzer.cc)
target_link_libraries(warpmill_fuzzer PRIVATE warpmill_exercise)
target_link_options(warpmill_fuzzer PRIVATE -fsanitize=fuzzer)
