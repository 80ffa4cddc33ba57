#include "server/memory/region.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::memory {
namespace {

constexpr int kSealFutureWrite = 0x10;  // F_SEAL_FUTURE_WRITE, which older C libraries lack.

template <class... Pieces>
absl::Status Refusal(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Describes a memfd that the client may write and that the daemon can touch without a SIGBUS.
absl::StatusOr<struct stat> Inspect(int descriptor) {
  // The seals come first: only once they hold is the size final, and asking a file of some other
  // kind for its size can block.
  const int seals = fcntl(descriptor, F_GET_SEALS);
  if (seals < 0) return Refusal("not a memfd; make one with memfd_create()");
  if ((seals & F_SEAL_SHRINK) == 0) {
    return Refusal("not sealed against shrinking; use MFD_ALLOW_SEALING, and add F_SEAL_SHRINK");
  }
  if ((seals & (F_SEAL_WRITE | kSealFutureWrite)) != 0 ||
      (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDWR) {
    return Refusal("not open for reading and writing, or sealed against writing");
  }

  struct statfs filesystem{};
  struct stat file{};
  if (fstatfs(descriptor, &filesystem) != 0 || fstat(descriptor, &file) != 0) {
    return absl::ErrnoToStatus(errno, "fstat");
  }
  // No seal stops a client from punching a hole. An ordinary page comes back as zeros when it is
  // touched, but a huge one comes from a pool that may be empty by then, and the touch is fatal.
  if (filesystem.f_type != TMPFS_MAGIC) {
    return Refusal("made of hugetlb pages; make the memfd without MFD_HUGETLB");
  }
  if (file.st_size == 0) return Refusal("empty; give the memfd its size with fallocate()");
  // Missing pages would be charged to the daemon, which would touch them first.
  if (const int64_t allocated = file.st_blocks * S_BLKSIZE; allocated < file.st_size) {
    return Refusal("sparse, with pages for ", allocated, " of its ", file.st_size,
                   " bytes; allocate them all with fallocate()");
  }
  return file;
}

}  // namespace

Region::~Region() {
  pin_.reset();
  munmap(bytes_.data(), bytes_.size());
}

absl::StatusOr<std::shared_ptr<Region>> Regions::Attach(
    int descriptor, absl::FunctionRef<absl::Status(int64_t)> admit) {
  ASSIGN_OR_RETURN(const struct stat file, Inspect(descriptor));
  RETURN_IF_ERROR(admit(file.st_size));

  const Inode inode(file.st_dev, file.st_ino);
  std::shared_ptr<Region> region = Find(inode, nullptr);
  if (region == nullptr) {
    // This takes long, so it holds no lock. If two threads map one memfd, the first to finish wins.
    ASSIGN_OR_RETURN(const std::shared_ptr<Region> mapped, Map(descriptor, file.st_size));
    region = Find(inode, mapped);
  }
  if (std::ssize(region->bytes()) == file.st_size) return region;
  return Refusal("grown from ", region->bytes().size(), " to ", file.st_size,
                 " bytes since it was attached; release its handles first");
}

std::shared_ptr<Region> Regions::Find(Inode inode, const std::shared_ptr<Region>& offered) {
  Lock lock(mutex_);
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Region>& known = known_[inode];
  if (std::shared_ptr<Region> region = known.lock()) return region;
  known = offered;
  return offered;
}

absl::StatusOr<std::shared_ptr<Region>> Regions::Map(int descriptor, int64_t size) {
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
  if (start == MAP_FAILED) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot map ", size, " bytes"));
  }
  std::shared_ptr<Region> region(
      new Region({static_cast<std::byte*>(start), static_cast<size_t>(size)}));
  ASSIGN_OR_RETURN(region->pin_, pinner_(region->bytes()));
  return region;
}

}  // namespace warpmill::memory
