warpmill_test(workers_test SOURCES workers_test.cc LIBRARIES warpmill_rpc)
