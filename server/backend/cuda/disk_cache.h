// Compiled kernels, kept between runs.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace warpmill::backend::cuda {

// A SHA-256 of the parts, in hexadecimal. Where one part ends and the next begins counts too.
std::string Digest(std::span<const std::string_view> parts);

// A directory with one file for each entry. Threads and processes share it without locks: an entry
// appears by being renamed, and carries a checksum. Files of other names are left alone.
class DiskCache {
 public:
  // Creates the directory if need be. What is in it will run on the GPU, so one that another user
  // could write to is refused, with FAILED_PRECONDITION. Any other failure is UNAVAILABLE.
  static absl::StatusOr<DiskCache> Open(const std::filesystem::path& directory, size_t max_bytes);

  // Keys are made by Digest(). A damaged entry is not found.
  std::optional<std::string> Find(std::string_view key) const;

  // Then removes the least recently used entries, until the rest fit.
  absl::Status Insert(std::string_view key, std::string_view value) const;

 private:
  DiskCache(Descriptor directory, size_t max_bytes)
      : directory_(std::move(directory)), max_bytes_(max_bytes) {}

  absl::Status Write(const std::string& name, std::string_view contents) const;
  absl::Status Evict() const;

  // Every access goes through the directory that was checked, whatever becomes of its path.
  Descriptor directory_;
  size_t max_bytes_;
};

}  // namespace warpmill::backend::cuda
