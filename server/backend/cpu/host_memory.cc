#include "server/backend/cpu/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace warpmill::backend::cpu {
namespace {

// The kernel supplies memory on first touch, so a page has no identity: it is leave to touch.
class HostPages final : public memory::Pages {
 public:
  ~HostPages() override {
    if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
  }

  size_t page_size() const override { return kPageSize; }

  absl::StatusOr<std::byte*> Reserve(size_t size) override {
    void* base = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) {
      return absl::ErrnoToStatus(
          errno, absl::StrCat("cannot reserve ", size,
                              " bytes of addresses (raise `ulimit -v`, or lower the capacity)"));
    }
    // Only a hint, which makes first touches and scattered accesses cheaper.
    madvise(base, size, MADV_HUGEPAGE);
    reserved_ = {static_cast<std::byte*>(base), size};
    return reserved_.data();
  }

  absl::StatusOr<Page> Create() override { return Page{}; }
  void Destroy(Page /*page*/) override {}

  absl::Status Map(Page /*page*/, std::byte* address) override {
    if (mprotect(address, kPageSize, PROT_READ | PROT_WRITE) == 0) return absl::OkStatus();
    return absl::ErrnoToStatus(errno, "the host has no more memory; lower the capacity");
  }

  void Unmap(std::byte* address) override {
    madvise(address, kPageSize, MADV_DONTNEED);
    mprotect(address, kPageSize, PROT_NONE);
  }

 private:
  static constexpr size_t kPageSize = size_t{8} << 20;

  std::span<std::byte> reserved_;
};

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

std::unique_ptr<memory::Pages> NewHostPages() { return std::make_unique<HostPages>(); }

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

}  // namespace warpmill::backend::cpu
