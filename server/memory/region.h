// Memory that a client shares with the daemon.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/quota.h"

namespace warpmill::memory {

// A client's memfd, mapped and pinned. Its bytes may change at any time, but never fault.
class Region {
 public:
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class Regions;
  Region(std::span<std::byte> bytes, Quota::Ticket count, Quota::Ticket size)
      : count_(std::move(count)), size_(std::move(size)), bytes_(bytes) {}

  Quota::Ticket count_;
  Quota::Ticket size_;
  std::span<std::byte> bytes_;
  std::shared_ptr<void> pin_;
};

// Maps each memfd once, so that ranges of regions overlap exactly if their addresses do.
// Thread-safe. It outlives its regions.
class Regions {
 public:
  // Pins memory for as long as the object that it returns lives.
  using Pinner = std::function<absl::StatusOr<std::shared_ptr<void>>(std::span<std::byte>)>;

  Regions(Pinner pinner, int64_t max_count, int64_t max_bytes);

  // The region behind `descriptor`, which the caller may then close.
  absl::StatusOr<std::shared_ptr<Region>> Attach(int descriptor);

  int64_t count() const { return count_.used(); }
  int64_t bytes() const { return bytes_.used(); }

 private:
  using Inode = std::pair<dev_t, ino_t>;

  absl::StatusOr<std::shared_ptr<Region>> Map(int descriptor, int64_t size);

  const Pinner pinner_;
  Quota count_;
  Quota bytes_;
  Mutex mutex_;
  std::map<Inode, std::weak_ptr<Region>> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::memory
