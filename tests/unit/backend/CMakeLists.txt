find_package(TBB CONFIG REQUIRED)

warpmill_test(cpu_test SOURCES cpu_test.cc memory_limit_test.cc LIBRARIES warpmill_cpu TBB::tbb)
warpmill_test(compiler_test SOURCES compiler_test.cc disk_cache_test.cc LIBRARIES warpmill_compiler)
add_dependencies(compiler_test warpmilld)
