// Shared memory as a client makes it.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/log/check.h"
#include "base/descriptor.h"

namespace warpmill {

inline Descriptor MakeMemfd(off_t size, int seals = F_SEAL_SHRINK) {
  Descriptor memfd(memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  PCHECK(size == 0 || fallocate(memfd.get(), 0, 0, size) == 0);
  PCHECK(fcntl(memfd.get(), F_ADD_SEALS, seals) == 0);
  return memfd;
}

// A mapped memfd of INT64 elements, which start as kUntouched.
class SharedWords {
 public:
  static constexpr int64_t kUntouched = -777;

  explicit SharedWords(size_t length)
      : memfd_(MakeMemfd(static_cast<off_t>(length * sizeof(int64_t)))) {
    void* const start = mmap(nullptr, length * sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED,
                             memfd_.get(), 0);
    PCHECK(start != MAP_FAILED);
    words_ = {static_cast<int64_t*>(start), length};
    std::ranges::fill(words_, kUntouched);
  }
  SharedWords(const SharedWords&) = delete;
  SharedWords& operator=(const SharedWords&) = delete;
  ~SharedWords() { munmap(words_.data(), words_.size_bytes()); }

  int descriptor() const { return memfd_.get(); }
  std::span<int64_t> words() const { return words_; }

 private:
  Descriptor memfd_;
  std::span<int64_t> words_;
};

}  // namespace warpmill
