#pragma once

#include <grpcpp/server_context.h>

#include <algorithm>
#include <chrono>

#include "server/engine/interrupt.h"

namespace warpmill::rpc {

inline engine::Clock::time_point DeadlineAfter(std::chrono::nanoseconds timeout) {
  const engine::Clock::time_point now = engine::Clock::now();
  return now + std::min(timeout, engine::Clock::time_point::max() - now);
}

// It refers to `context`.
inline engine::Caller CallerOf(const grpc::ServerContext& context) {
  return {.deadline = DeadlineAfter(context.deadline() - std::chrono::system_clock::now()),
          .gone = [&context] { return context.IsCancelled(); }};
}

}  // namespace warpmill::rpc
