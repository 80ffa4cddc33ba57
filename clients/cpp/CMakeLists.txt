find_package(OpenSSL 3 REQUIRED)

add_library(warpmill_client
  array.cc buffer.cc child_process.cc client.cc connection.cc credentials.cc diagnosis.cc
  endpoint.cc graph.cc host_memory.cc job.cc link.cc local_daemon.cc local_job.cc
  operations/folding.cc operations/grouping.cc operations/moving.cc operations/ordering.cc
  plan_writer.cc pool.cc remote_job.cc sockets.cc stream.cc transfers.cc workspace.cc)
add_library(warpmill::client ALIAS warpmill_client)
target_include_directories(warpmill_client PUBLIC include)
target_compile_features(warpmill_client PUBLIC cxx_std_23)
target_link_libraries(warpmill_client
  PUBLIC absl::status absl::statusor absl::time
  PRIVATE warpmill_base warpmill_service absl::flat_hash_map absl::node_hash_map OpenSSL::Crypto)
