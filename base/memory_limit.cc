#include "base/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"

namespace warpmill {
namespace {

// The lowest number in the files called `name` of `group` and of the groups above it.
size_t LowestLimit(const std::filesystem::path& mount, const std::filesystem::path& group,
                   std::string_view name) {
  size_t lowest = SIZE_MAX;
  for (std::filesystem::path level = group.relative_path();; level = level.parent_path()) {
    if (size_t limit; std::ifstream(mount / level / name) >> limit)
      lowest = std::min(lowest, limit);
    if (level.empty()) return lowest;
  }
}

}  // namespace

size_t HostMemoryLimit(const std::filesystem::path& root) {
  size_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "number:controllers:path". Version 2 names no controller.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    if (fields[1].empty()) {
      limit = std::min(limit, LowestLimit(mount, fields[2], "memory.max"));
    } else if (fields[1] == "memory") {
      limit = std::min(limit, LowestLimit(mount / "memory", fields[2], "memory.limit_in_bytes"));
    }
  }
  return limit;
}

}  // namespace warpmill
