#pragma once

namespace warpmill::engine {

// An NVTX range on this thread, for Nsight Systems. With no profiler attached it costs nanoseconds.
class Trace {
 public:
  explicit Trace(const char* name);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();
};

}  // namespace warpmill::engine
