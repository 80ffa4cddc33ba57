warpmill_test(rpc_test SOURCES policy_test.cc workers_test.cc LIBRARIES warpmill_certificates warpmill_rpc)
