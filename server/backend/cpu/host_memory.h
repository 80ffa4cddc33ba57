// The CPU backend's device memory, which is the host's.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "server/memory/pages.h"

namespace warpmill::backend::cpu {

std::unique_ptr<memory::Pages> NewHostPages();

// The machine's memory, or the lowest limit of this process's control groups if that is less.
// `root` holds the directories proc and sys.
size_t HostMemoryLimit(const std::filesystem::path& root = "/");

}  // namespace warpmill::backend::cpu
