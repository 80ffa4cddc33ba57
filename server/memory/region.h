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

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"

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
  explicit Region(std::span<std::byte> bytes) : bytes_(bytes) {}

  std::span<std::byte> bytes_;
  std::shared_ptr<void> pin_;
};

// Maps each memfd once, so that ranges of regions overlap exactly if their addresses do.
// Thread-safe.
class Regions {
 public:
  // Pins memory for as long as the object that it returns lives.
  using Pinner = std::function<absl::StatusOr<std::shared_ptr<void>>(std::span<std::byte>)>;

  explicit Regions(Pinner pinner) : pinner_(std::move(pinner)) {}

  // The region behind `descriptor`, which the caller may then close. `admit` is told its size
  // before anything is mapped, and may refuse it.
  absl::StatusOr<std::shared_ptr<Region>> Attach(int descriptor,
                                                 absl::FunctionRef<absl::Status(int64_t)> admit);

 private:
  using Inode = std::pair<dev_t, ino_t>;

  absl::StatusOr<std::shared_ptr<Region>> Map(int descriptor, int64_t size);
  // The inode's region. If it has none, `offered` becomes that.
  std::shared_ptr<Region> Find(Inode inode, const std::shared_ptr<Region>& offered);

  const Pinner pinner_;
  Mutex mutex_;
  std::map<Inode, std::weak_ptr<Region>> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::memory
