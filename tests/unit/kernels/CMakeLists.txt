warpmill_test(kernel_compile_test SOURCES compile_test.cc
              LIBRARIES warpmill_compiler warpmill_routines)
warpmill_test(kernel_core_test SOURCES core_test.cc LIBRARIES warpmill_kernels)

# Only the tests and the benchmarks need nvcc, so the example is built here. Its PTX suits every GPU.
add_executable(warpmill_kernels_example ${PROJECT_SOURCE_DIR}/clients/examples/kernels/spikes.cu)
set_target_properties(warpmill_kernels_example PROPERTIES CUDA_ARCHITECTURES "75-virtual;90-real")
target_link_libraries(warpmill_kernels_example PRIVATE warpmill::kernels)
warpmill_test(kernel_example_test SOURCES example_test.cc)
add_dependencies(kernel_example_test warpmill_kernels_example)
add_dependencies(warpmill_tests warpmill_kernels_example) # So that a bundle has it.
