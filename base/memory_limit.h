#pragma once

#include <cstddef>
#include <filesystem>

namespace warpmill {

// The machine's memory, or the lowest limit of this process's control groups if that is less.
// `root` holds the directories proc and sys.
size_t HostMemoryLimit(const std::filesystem::path& root = "/");

}  // namespace warpmill
