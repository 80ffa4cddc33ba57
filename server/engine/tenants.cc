#include "server/engine/tenants.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace warpmill::engine {

absl::StatusOr<std::shared_ptr<Tenant>> Tenants::Enrol(std::string_view name, const Terms& terms) {
  Lock lock(mutex_);
  if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
  if (by_name_.size() >= max_tenants_) {
    const auto idle = std::ranges::find_if(
        by_name_, [](const auto& entry) { return entry.second.use_count() == 1; });
    if (idle == by_name_.end()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the daemon is serving ", max_tenants_, " tenants, which is its limit; try again later"));
    }
    by_name_.erase(idle);
  }
  auto tenant = std::make_shared<Tenant>(std::string(name), terms, node_);
  by_name_.emplace(name, tenant);
  return tenant;
}

std::vector<std::shared_ptr<Tenant>> Tenants::All() const {
  std::vector<std::shared_ptr<Tenant>> all;
  Lock lock(mutex_);
  all.reserve(by_name_.size());
  for (const auto& [name, tenant] : by_name_) all.push_back(tenant);
  return all;
}

}  // namespace warpmill::engine
