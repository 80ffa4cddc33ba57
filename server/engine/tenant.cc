#include "server/engine/tenant.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace warpmill::engine {
namespace {

// A tenant may have so many more Run calls than jobs, for requests and replies on their way.
constexpr int64_t kSpareRunCalls = 32;

// The parts of the node that a tenant gets by default are one over these.
struct Divisors {
  int bulk;  // Memory and compilers.
  int count;
};

Divisors DivisorsOf(Terms::Standing standing) {
  switch (standing) {
    case Terms::Standing::kOwner:
      return {1, 1};
    case Terms::Standing::kKnown:
      return {2, 4};
    case Terms::Standing::kAnonymous:
      break;
  }
  return {16, 32};
}

int64_t Grant(bool named, int64_t quota, int64_t whole, int divisor) {
  return std::min(whole, named ? quota : std::max<int64_t>(whole / divisor, 1));
}

}  // namespace

Tenant::Tenant(std::string name, const Terms& terms, Node& node)
    : name_(std::move(name)),
      title_(absl::StrCat("tenant \"", absl::Utf8SafeCHexEscape(name_), "\"")),
      node_(node),
      limits_(node.limits, title_) {
  for (Station& station : node.stations) memory_.emplace_back(station.memory(), title_);
  SetTerms(terms);
}

void Tenant::SetTerms(const Terms& terms) {
  administrator_ = terms.administrator;
  weight_ = terms.weight;

  const auto [bulk, count] = DivisorsOf(terms.standing);
  const v1::Resources& quotas = terms.quotas;
  const auto set = [&](Quota Limits::* limit, bool named, int64_t quota, int divisor) {
    (limits_.*limit).set_limit(Grant(named, quota, (node_.limits.*limit).limit(), divisor));
  };
  set(&Limits::jobs, quotas.has_jobs(), quotas.jobs(), count);
  limits_.run_calls.set_limit(limits_.jobs.limit() + kSpareRunCalls);
  set(&Limits::workspaces, quotas.has_workspaces(), quotas.workspaces(), count);
  set(&Limits::transfers, quotas.has_transfers(), quotas.transfers(), count);
  set(&Limits::regions, quotas.has_regions(), quotas.regions(), count);
  set(&Limits::shared_bytes, quotas.has_shared_bytes(), quotas.shared_bytes(), bulk);
  max_compiles_ =
      static_cast<int>(Grant(quotas.has_compiles(), quotas.compiles(), node_.max_compiles, bulk));
  for (Station& station : node_.stations) {
    const auto capacity = static_cast<int64_t>(station.memory().state().capacity);
    memory(station).set_capacity(
        Grant(quotas.has_device_bytes(), quotas.device_bytes(), capacity, bulk));
  }
}

v1::DescribeReply::Tenant Tenant::Describe() const {
  v1::DescribeReply::Tenant description;
  description.set_name(name_);
  description.set_weight(weight_);
  description.set_device_nanos(std::chrono::nanoseconds(Clock::duration(device_time_)).count());
  description.set_jobs_ended(jobs_ended_);

  const auto fill = [&](v1::Resources& resources, int64_t (Quota::*amount)() const) {
    resources.set_jobs((limits_.jobs.*amount)());
    resources.set_workspaces((limits_.workspaces.*amount)());
    resources.set_transfers((limits_.transfers.*amount)());
    resources.set_regions((limits_.regions.*amount)());
    resources.set_shared_bytes((limits_.shared_bytes.*amount)());
  };
  v1::Resources& quotas = *description.mutable_quotas();
  v1::Resources& used = *description.mutable_used();
  fill(quotas, &Quota::limit);
  fill(used, &Quota::used);
  quotas.set_compiles(max_compiles_);
  used.set_compiles(node_.compilers.TurnsOf(this));

  size_t largest = 0;
  size_t taken = 0;
  for (const MemoryBudget& budget : memory_) {
    const MemoryBudget::State state = budget.state();
    largest = std::max(largest, state.capacity);
    taken += state.taken();
  }
  quotas.set_device_bytes(static_cast<int64_t>(largest));
  used.set_device_bytes(static_cast<int64_t>(taken));
  return description;
}

}  // namespace warpmill::engine
