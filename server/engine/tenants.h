#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/node.h"
#include "server/engine/tenant.h"

namespace warpmill::engine {

// The tenants that the engine has met. Thread-safe.
class Tenants {
 public:
  // `node` outlives it.
  Tenants(Node& node, size_t max_tenants) : node_(node), max_tenants_(max_tenants) {}

  // The tenant of this name, which gets `terms` if it is new. At the limit, one that nobody refers
  // to is forgotten; if there is none, RESOURCE_EXHAUSTED.
  absl::StatusOr<std::shared_ptr<Tenant>> Enrol(std::string_view name, const Terms& terms);

  // In the order of their names.
  std::vector<std::shared_ptr<Tenant>> All() const;

 private:
  Node& node_;
  const size_t max_tenants_;
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Tenant>, std::less<>> by_name_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
