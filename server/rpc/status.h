// The one place where a status becomes what a client sees. Abseil's codes are gRPC's.
#pragma once

#include <grpcpp/support/status.h>

#include <string>

#include "absl/status/status.h"
#include "warpmill/v1/service.pb.h"

namespace warpmill::rpc {

inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

inline v1::Error ToError(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(status.message());
  return error;
}

}  // namespace warpmill::rpc
