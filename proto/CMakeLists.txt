# The messages of a job link without gRPC, and so do the planner and the engine.
add_library(warpmill_messages
  warpmill/v1/array.proto warpmill/v1/expression.proto warpmill/v1/folding.proto
  warpmill/v1/job.proto warpmill/v1/moving.proto warpmill/v1/ordering.proto warpmill/v1/plan.proto
  warpmill/v1/segments.proto warpmill/v1/usage.proto)
target_include_directories(warpmill_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpmill_messages PUBLIC protobuf::libprotobuf)
protobuf_generate(TARGET warpmill_messages)

add_library(warpmill_service warpmill/v1/service.proto)
target_link_libraries(warpmill_service PUBLIC warpmill_messages gRPC::grpc++)
protobuf_generate(TARGET warpmill_service)
protobuf_generate(TARGET warpmill_service LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")

# Only the daemon reads its configuration.
add_library(warpmill_config warpmill/v1/config.proto)
target_link_libraries(warpmill_config PUBLIC warpmill_messages)
protobuf_generate(TARGET warpmill_config)
