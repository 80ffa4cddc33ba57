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
    const auto* resident = std::get_if<std::shared_ptr<Resident>>(&objects[i]);
    if (resident != nullptr && residents_++ == 0) home_ = &(*resident)->station();
    objects_.emplace(handles[i], std::move(objects[i]));
  }
  return handles;
}

std::shared_ptr<memory::Region> Workspace::Release(uint64_t handle) {
  Table::node_type released;  // Outlives the lock.
  Lock lock(mutex_);
  strays_.erase(handle);
  released = objects_.extract(handle);
  if (released.empty()) return nullptr;
  if (auto* region = std::get_if<std::shared_ptr<memory::Region>>(&released.mapped())) {
    return std::move(*region);
  }
  if (--residents_ == 0) home_ = nullptr;
  return nullptr;
}

const Station* Workspace::home() {
  Lock lock(mutex_);
  return home_;
}

void Workspace::MarkStray(uint64_t handle) {
  Lock lock(mutex_);
  if (objects_.contains(handle)) strays_.insert(handle);
}

bool Workspace::HasStrays() {
  Lock lock(mutex_);
  return !strays_.empty();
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
  Table released;  // Outlives the lock, because unpinning can wait for the device.
  Lock lock(mutex_);
  closed_ = true;
  strays_.clear();
  released.swap(objects_);
}

}  // namespace warpmill::engine
