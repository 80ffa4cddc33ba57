#include "tests/bench/tuner/tuner.h"

#include <cmath>
#include <cstddef>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "tests/bench/engine_side.h"
#include "tests/bench/side_by_side.h"
#include "tests/bench/trial.h"
#include "tests/bench/tuner/search.h"

namespace warpmill::bench {
namespace {

// The first policy of the primitive that the row's job asks for.
absl::StatusOr<Policy> PolicyOf(const Row& row, const TunerOptions& options) {
  Policy policy;
  backend::cuda::Options device = options.device;
  device.on_policy = [&](std::string_view primitive, std::span<const int> fields) {
    if (primitive == options.primitive && policy.empty())
      policy.assign(fields.begin(), fields.end());
  };
  if (row.route == Row::Route::kResident) {
    ASSIGN_OR_RETURN(const auto engine, EngineSide::Open(device));
    RETURN_IF_ERROR(engine->Compile(row.task));
  }
  if (!policy.empty()) return policy;
  return absl::InvalidArgumentError(absl::StrCat(row.name, " is no kernel row that uses '",
                                                 options.primitive, "'; leave it out"));
}

// A compiler's log, cut down to its first error.
std::string_view Gist(std::string_view message) {
  if (const size_t error = message.find("error:"); error != message.npos)
    message.remove_prefix(error);
  return message.substr(0, message.find('\n'));
}

// The search for one group of rows.
class Contest {
 public:
  Contest(PolicySpace space, Policy start, const Stopwatch& stopwatch, const TunerOptions& options)
      : space_(space), start_(std::move(start)), stopwatch_(stopwatch), options_(options) {}

  // Fails if a candidate broke the device, but first prints the best before it.
  absl::Status Run(std::span<const Row* const> rows) {
    for (const Row* row : rows) {
      ASSIGN_OR_RETURN(Trial trial, Trial::Create(row->task, /*with_peer=*/true));
      ASSIGN_OR_RETURN(const double peer_ms, trial.TimePeer(stopwatch_));
      entries_.push_back({row->name, std::move(trial), peer_ms});
    }
    const std::optional<Policy> best =
        Descend(space_, start_, options_.rounds, [&](auto batch) { return CostAll(batch); });
    if (best) Print(*best);
    RETURN_IF_ERROR(fault_);
    if (!times_.contains(start_)) {
      return absl::InternalError(absl::StrCat("the present policy fails on ", rows[0]->name,
                                              " or a row like it; run those without --tune"));
    }
    return absl::OkStatus();
  }

 private:
  using Candidate = absl::StatusOr<std::unique_ptr<EngineSide>>;

  struct Entry {
    std::string_view name;
    Trial trial;
    double peer_ms;
  };

  std::string OverridesFor(const Policy& policy) const {
    const std::string& given = options_.device.policy_overrides;
    return absl::StrCat(given, given.empty() ? "" : ";", space_.Override(start_, policy));
  }

  Candidate Compile(const Policy& policy) const {
    backend::cuda::Options device = options_.device;
    device.policy_overrides = OverridesFor(policy);
    ASSIGN_OR_RETURN(auto engine, EngineSide::Open(device));
    for (const Entry& entry : entries_) RETURN_IF_ERROR(engine->Compile(entry.trial.task()));
    return engine;
  }

  // The geometric mean of the rows' times.
  absl::StatusOr<double> Cost(const Policy& policy, const Candidate& candidate) {
    RETURN_IF_ERROR(candidate.status());
    std::vector<double> times;
    double sum_of_logs = 0;
    for (const Entry& entry : entries_) {
      ASSIGN_OR_RETURN(const double ms, (*candidate)->Time(entry.trial, stopwatch_));
      times.push_back(ms);
      sum_of_logs += std::log(ms);
    }
    times_[policy] = std::move(times);
    return std::exp(sum_of_logs / static_cast<double>(entries_.size()));
  }

  // Compiles side by side, and then times one at a time.
  std::vector<std::optional<double>> CostAll(std::span<const Policy> batch) {
    std::vector<Candidate> candidates(batch.size());
    SideBySide(batch.size(), [&](size_t i) { candidates[i] = Compile(batch[i]); });
    std::vector<std::optional<double>> costs;
    if (Faulted("one of the last round's candidates")) return costs;
    for (size_t i = 0; i < batch.size(); ++i) {
      const std::string name = space_.Spell(batch[i]);
      const absl::StatusOr<double> cost = Cost(batch[i], candidates[i]);
      if (Faulted(name)) break;
      costs.push_back(cost.ok() ? std::optional(*cost) : std::nullopt);
      // A wrong answer is a rule that the kernel should assert, or a bug.
      if (options_.quiet && !absl::IsDataLoss(cost.status())) continue;
      const std::string outcome = cost.ok()
                                      ? absl::StrFormat("%.4f ms", *cost)
                                      : absl::StrCat("skipped: ", Gist(cost.status().message()));
      std::cout << absl::StrFormat("  %-48s %s\n", name, outcome) << std::flush;
    }
    return costs;
  }

  // After a fault, nothing more runs in this process.
  bool Faulted(std::string_view culprit) {
    if (const absl::Status health = Wait(); !health.ok()) {
      fault_ = absl::InternalError(absl::StrCat(culprit, " broke the device: ", health.message()));
    }
    return !fault_.ok();
  }

  void Print(const Policy& best) const {
    std::cout << '\n';
    const auto before = times_.find(start_);
    for (size_t i = 0; i < entries_.size(); ++i) {
      const double ms = times_.at(best)[i];
      std::cout << absl::StrFormat("// %s: %.4f ms, %.2fx CUB", entries_[i].name, ms,
                                   entries_[i].peer_ms / ms);
      if (best != start_ && before != times_.end()) {
        std::cout << absl::StrFormat("; with %s, %.4f", space_.Spell(start_), before->second[i]);
      }
      std::cout << ".\n";
    }
    std::cout << absl::StrFormat("%s  // The best of %d; --policy_overrides='%s'\n\n",
                                 space_.Spell(best), times_.size(), OverridesFor(best))
              << std::flush;
  }

  const PolicySpace space_;
  const Policy start_;
  const Stopwatch& stopwatch_;
  const TunerOptions& options_;
  std::vector<Entry> entries_;
  std::map<Policy, std::vector<double>> times_;  // For each entry, of the policies that work.
  absl::Status fault_;
};

}  // namespace

absl::Status Tune(std::span<const Row> rows, const Stopwatch& stopwatch,
                  const TunerOptions& options) {
  ASSIGN_OR_RETURN(const PolicySpace space, PolicySpace::Of(options.primitive));
  std::vector<absl::StatusOr<Policy>> policies(rows.size());
  SideBySide(rows.size(), [&](size_t i) { policies[i] = PolicyOf(rows[i], options); });

  std::map<Policy, std::vector<const Row*>> groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    RETURN_IF_ERROR(policies[i].status());
    groups[*policies[i]].push_back(&rows[i]);
  }
  for (const auto& [start, group] : groups) {
    RETURN_IF_ERROR(Contest(space, start, stopwatch, options).Run(group));
  }
  return absl::OkStatus();
}

}  // namespace warpmill::bench
