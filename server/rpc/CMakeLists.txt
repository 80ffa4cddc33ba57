add_library(
  warpmill_rpc
  packet.cc
  region_socket.cc
  server.cc
  service.cc
  socket_directory.cc
  traffic.cc
  watchdog.cc
  workers.cc
  workspace_stream.cc)
target_link_libraries(warpmill_rpc PUBLIC warpmill_engine PRIVATE warpmill_service gRPC::grpc++_reflection
                                                                  absl::any_invocable absl::str_format absl::time)

# Nothing calls into it, so the linker would leave it out of an archive.
add_library(warpmill_health OBJECT health.proto)
target_link_libraries(warpmill_health PUBLIC protobuf::libprotobuf)
protobuf_generate(TARGET warpmill_health)
