// All of a small file, such as a memfd, by its descriptor. Neither function moves its offset.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <iterator>
#include <string>
#include <string_view>

namespace warpmill {

// Empty if it cannot be read.
inline std::string GetContents(int fd) {
  struct stat file{};
  if (fstat(fd, &file) != 0) return {};
  std::string contents(file.st_size, '\0');
  if (pread(fd, contents.data(), contents.size(), 0) != file.st_size) return {};
  return contents;
}

[[nodiscard]] inline bool SetContents(int fd, std::string_view contents) {
  return ftruncate(fd, 0) == 0 &&
         pwrite(fd, contents.data(), contents.size(), 0) == std::ssize(contents);
}

}  // namespace warpmill
