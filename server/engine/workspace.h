#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/quota.h"
#include "server/engine/resident.h"
#include "server/engine/roster.h"
#include "server/engine/secrets.h"
#include "server/memory/region.h"

namespace warpmill::engine {

class Tenant;

// One client's regions and resident arrays, behind handles, and its work in flight. Whoever finds
// an object shares in it, so giving up a handle never has to wait. Thread-safe.
class Workspace : public std::enable_shared_from_this<Workspace> {
 public:
  using Object = std::variant<std::shared_ptr<memory::Region>, std::shared_ptr<Resident>>;

  // `ticket` is the tenant's.
  Workspace(std::shared_ptr<Tenant> tenant, std::string name, size_t max_handles,
            Quota::Ticket ticket)
      : tenant_(std::move(tenant)),
        ticket_(std::move(ticket)),
        name_(std::move(name)),
        max_handles_(max_handles) {}

  const std::shared_ptr<Tenant>& tenant() const { return tenant_; }
  // A secret: whoever knows it, and is of the same tenant, may use the workspace.
  const std::string& name() const { return name_; }
  Roster& roster() { return roster_; }

  // While it has resident arrays, the device of the first. Later ones will likely be used with
  // them.
  const Station* home();

  // Gives handles to all of the objects, or to none.
  absl::StatusOr<std::vector<uint64_t>> Add(std::vector<Object> objects);
  // Ignores a handle that it does not know. A region is handed back, for the caller to drop where
  // it can afford to: unpinning may wait for the device.
  std::shared_ptr<memory::Region> Release(uint64_t handle);

  // A stray is a result that stayed resident for want of room. Until it is released, its client is
  // taken to be on the way to fetch it.
  void MarkStray(uint64_t handle);
  bool HasStrays();

  // An error's message lacks the name of the field.
  absl::StatusOr<std::shared_ptr<memory::Region>> FindRegion(uint64_t handle);
  absl::StatusOr<std::shared_ptr<Resident>> FindResident(uint64_t handle);

  // Cancels its work, releases its handles, and accepts no more of either.
  void Close();

 private:
  using Table = absl::flat_hash_map<uint64_t, Object>;

  template <class T>
  absl::StatusOr<std::shared_ptr<T>> Find(uint64_t handle, const char* kind);

  const std::shared_ptr<Tenant> tenant_;
  const Quota::Ticket ticket_;
  const std::string name_;
  const size_t max_handles_;
  Roster roster_;

  Mutex mutex_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  Secrets secrets_ ABSL_GUARDED_BY(mutex_);
  Table objects_ ABSL_GUARDED_BY(mutex_);
  size_t residents_ ABSL_GUARDED_BY(mutex_) = 0;
  const Station* home_ ABSL_GUARDED_BY(mutex_) = nullptr;
  absl::flat_hash_set<uint64_t> strays_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
