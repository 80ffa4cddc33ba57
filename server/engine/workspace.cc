#include "server/engine/workspace.h"

#include "absl/strings/str_cat.h"

namespace warpmill::engine {

absl::StatusOr<std::vector<uint64_t>> Workspace::Add(std::vector<Object> objects) {
  Lock lock(mutex_);
  if (closed_) return absl::CancelledError("workspace: it has closed");
  if (objects_.size() + objects.size() > max_handles_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("workspace: it has ", objects_.size(), " handles, and ", objects.size(),
                     " more would pass the limit of ", max_handles_, "; release some"));
  }
  std::vector<uint64_t> handles(objects.size());
  for (size_t i = 0; i < objects.size(); ++i) {
    while (handles[i] == 0 || objects_.contains(handles[i])) handles[i] = secrets_.Next();
    objects_.emplace(handles[i], std::move(objects[i]));
  }
  return handles;
}

void Workspace::Release(uint64_t handle) {
  Table::node_type released;  // Outlives the lock, because unpinning can wait for the device.
  Lock lock(mutex_);
  released = objects_.extract(handle);
}

template <class T>
absl::StatusOr<std::shared_ptr<T>> Workspace::Find(uint64_t handle, const char* kind) {
  Lock lock(mutex_);
  if (const auto entry = objects_.find(handle); entry != objects_.end()) {
    if (const auto* object = std::get_if<std::shared_ptr<T>>(&entry->second)) return *object;
  }
  return absl::NotFoundError(absl::StrCat("this workspace has no ", kind, " with the handle ",
                                          handle, "; it may have been released"));
}

absl::StatusOr<std::shared_ptr<memory::Region>> Workspace::FindRegion(uint64_t handle) {
  return Find<memory::Region>(handle, "region");
}

absl::StatusOr<std::shared_ptr<Resident>> Workspace::FindResident(uint64_t handle) {
  return Find<Resident>(handle, "resident array");
}

void Workspace::Close() {
  roster_.Close();
  Table released;  // Outlives the lock, as in Release().
  Lock lock(mutex_);
  closed_ = true;
  released.swap(objects_);
}

}  // namespace warpmill::engine
