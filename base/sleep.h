#pragma once

#include <chrono>
#include <condition_variable>
#include <stop_token>

#include "base/mutex.h"

namespace warpmill {

// False if `stop` cut it short.
inline bool Sleep(std::chrono::nanoseconds time, const std::stop_token& stop) {
  Mutex mutex;
  Lock lock(mutex);
  std::condition_variable_any().wait_for(mutex, stop, time, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace warpmill
