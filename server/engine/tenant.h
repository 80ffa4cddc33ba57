#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>

#include "server/engine/limits.h"
#include "server/engine/memory_budget.h"
#include "server/engine/node.h"
#include "warpmill/v1/usage.pb.h"

namespace warpmill::engine {

// What the operator grants a tenant.
struct Terms {
  // Decides how much of the node's limits a tenant gets where `quotas` is silent.
  enum class Standing : uint8_t {
    kOwner,      // All.
    kKnown,      // Half of the memory and the compilers, and a quarter of all else.
    kAnonymous,  // A sixteenth, and a thirty-second.
  };

  Standing standing = Standing::kKnown;
  bool administrator = false;
  double weight = 1;          // Positive.
  v1::Resources quotas = {};  // None is negative, and `compiles` is not 0.
};

// The party that work is charged to. Thread-safe. It outlives all that is charged to it.
class Tenant {
 public:
  // `node` outlives it.
  Tenant(std::string name, const Terms& terms, Node& node);

  // A lowered quota takes nothing away, but grants no more until the tenant is below it.
  void SetTerms(const Terms& terms);

  const std::string& name() const { return name_; }
  // Such as `tenant "physics"`, and fit for a log.
  const std::string& title() const { return title_; }
  bool administrator() const { return administrator_; }
  double weight() const { return weight_; }

  // Each counts towards the node's limit too.
  Limits& limits() { return limits_; }
  const Limits& limits() const { return limits_; }
  MemoryBudget& memory(const Station& station) { return memory_[station.index()]; }
  const MemoryBudget& memory(const Station& station) const { return memory_[station.index()]; }
  int max_compiles() const { return max_compiles_; }

  void CountDeviceTime(Clock::duration time) { device_time_ += time.count(); }
  void CountJob() { ++jobs_ended_; }

  v1::DescribeReply::Tenant Describe() const;

 private:
  const std::string name_;
  const std::string title_;
  Node& node_;
  std::atomic<bool> administrator_;
  std::atomic<double> weight_;
  std::atomic<int> max_compiles_;
  Limits limits_;
  std::deque<MemoryBudget> memory_;
  std::atomic<Clock::rep> device_time_ = 0;
  std::atomic<int64_t> jobs_ended_ = 0;
};

}  // namespace warpmill::engine
