warpmill_test(kernel_compile_test SOURCES compile_test.cc
              LIBRARIES warpmill_compiler warpmill_routines)
warpmill_test(kernel_core_test SOURCES core_test.cc LIBRARIES warpmill_kernels)
