#pragma once

#include <grpcpp/server_context.h>

#include <algorithm>
#include <chrono>

#include "server/engine/interrupt.h"

namespace warpmill::rpc {

inline engine::Clock::time_point DeadlineAfter(std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds kLongest = std::chrono::years(1);  // Overflows no clock.
  return engine::Clock::now() + std::min(timeout, kLongest);
}

// It refers to `context`.
inline engine::Caller CallerOf(const grpc::ServerContext& context) {
  return {.deadline = DeadlineAfter(context.deadline() - std::chrono::system_clock::now()),
          .gone = [&context] { return context.IsCancelled(); }};
}

}  // namespace warpmill::rpc
