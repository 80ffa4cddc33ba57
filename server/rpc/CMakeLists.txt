add_library(
  warpmill_rpc
  packet.cc
  region_socket.cc
  server.cc
  service.cc
  socket_directory.cc
  traffic.cc
  workers.cc
  workspace_stream.cc)
target_link_libraries(warpmill_rpc PUBLIC warpmill_engine PRIVATE warpmill_service gRPC::grpc++_reflection
                                                                  absl::any_invocable absl::str_format)
