warpmill_test(kernel_compile_test SOURCES compile_test.cc
              LIBRARIES warpmill_compiler warpmill_routines)
