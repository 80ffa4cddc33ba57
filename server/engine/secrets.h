#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpmill::engine {

// Words that nobody can guess, fetched from the kernel in batches. One thread at a time.
class Secrets {
 public:
  uint64_t Next();

 private:
  std::array<uint64_t, 32> batch_{};  // The most that getentropy() gives at once.
  size_t left_ = 0;
};

}  // namespace warpmill::engine
