#include "server/backend/cpu/host_memory.h"

#include <sys/mman.h>

#include <cerrno>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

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

}  // namespace

std::unique_ptr<memory::Pages> NewHostPages() { return std::make_unique<HostPages>(); }

}  // namespace warpmill::backend::cpu
