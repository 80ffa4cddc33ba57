// All of a small file, such as a memfd, by its descriptor. Neither function moves its offset.
#pragma once

#include <unistd.h>

#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace warpmill {

// Empty if it cannot be read.
inline std::string GetContents(int fd) {
  std::ifstream file(absl::StrCat("/proc/self/fd/", fd));
  return {std::istreambuf_iterator<char>(file), {}};
}

[[nodiscard]] inline bool SetContents(int fd, std::string_view contents) {
  return ftruncate(fd, 0) == 0 &&
         pwrite(fd, contents.data(), contents.size(), 0) == std::ssize(contents);
}

}  // namespace warpmill
