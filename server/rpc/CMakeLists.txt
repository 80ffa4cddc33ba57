find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

add_library(warpmill_health health.proto)
target_include_directories(warpmill_health SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpmill_health PUBLIC protobuf::libprotobuf gRPC::grpc++)
protobuf_generate(TARGET warpmill_health)
protobuf_generate(TARGET warpmill_health LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")

add_library(
  warpmill_rpc
  access.cc
  config_file.cc
  credentials.cc
  crypto.cc
  endpoint.cc
  files.cc
  listener.cc
  packet.cc
  policy.cc
  probe.cc
  region_socket.cc
  server.cc
  service.cc
  socket_directory.cc
  traffic.cc
  workers.cc
  workspace_stream.cc)
target_link_libraries(
  warpmill_rpc
  PUBLIC warpmill_engine
  PRIVATE warpmill_config warpmill_health warpmill_service gRPC::grpc++_reflection OpenSSL::SSL
          prometheus-cpp::pull absl::any_invocable absl::flat_hash_map absl::str_format absl::time)
