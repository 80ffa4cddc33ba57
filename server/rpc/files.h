#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace warpmill::rpc {

// Reads small text files, and remembers what it saw. It compares contents rather than times or
// inodes, so it notices an edit, a rename and a swapped symbolic link alike.
class Files {
 public:
  static constexpr size_t kMaxBytes = 4 << 20;

  // Leaves out a byte-order mark. A second call for one path gives what the first did.
  absl::StatusOr<std::string> Read(const std::filesystem::path& path);

  // Whether any Read() so far would end otherwise now.
  bool Changed() const;

  // The texts that were read, as one string. What Unpack() makes of it reads them again, whatever
  // has become of the files.
  std::string Pack() const;
  static Files Unpack(std::string_view packed);

 private:
  std::map<std::filesystem::path, absl::StatusOr<std::string>> seen_;
};

}  // namespace warpmill::rpc
