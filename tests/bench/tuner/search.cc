#include "tests/bench/tuner/search.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <set>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/tuning/sort.h"
#include "kernels/tuning/tiles.h"
#include "server/backend/cuda/routines/target.h"

namespace warpmill::bench {
namespace {

using backend::cuda::PolicyFields;
using backend::cuda::Target;
using kernels::kWarpSize;
using kernels::SortPolicy;
using kernels::TilePolicy;

constexpr int kMaxResidentThreads = 2048;

// Collects changed copies of one policy.
template <class Typed>
class Variations {
 public:
  explicit Variations(const Policy& policy) {
    PolicyFields<Typed> fields;
    CHECK_EQ(policy.size(), fields.size());
    std::ranges::copy(policy, fields.begin());
    base_ = std::bit_cast<Typed>(fields);
  }

  const Typed& base() const { return base_; }

  // A further copy, valid until the next.
  Typed& Add() { return copies_.emplace_back(base_); }

  template <class Predicate>
  std::vector<Policy> Those(Predicate valid) const {
    std::set<Policy> policies;
    for (const Typed& copy : copies_) {
      if (valid(copy)) policies.insert(FieldsOf(copy));
    }
    policies.erase(FieldsOf(base_));
    return {policies.begin(), policies.end()};
  }

 private:
  static Policy FieldsOf(const Typed& policy) {
    const auto fields = std::bit_cast<PolicyFields<Typed>>(policy);
    return {fields.begin(), fields.end()};
  }

  Typed base_;
  std::vector<Typed> copies_;
};

// `value` * `times` / `over`, down to a multiple of `unit`.
int Scale(int value, int times, int over, int unit) { return value * times / over / unit * unit; }

std::vector<Policy> TileNeighbours(const Policy& policy, int max_warps) {
  Variations<TilePolicy> all(policy);
  const TilePolicy& base = all.base();
  const auto add = [&](int threads, int blocks, int lines, int batch) {
    TilePolicy& next = all.Add();
    next.threads = threads;
    next.blocks = blocks;
    next.lines = lines;
    next.batch = batch;
  };
  for (const int quarters : {2, 3, 5, 8}) {
    const int threads = Scale(base.threads, quarters, 4, kWarpSize);
    add(threads, base.blocks, base.lines, base.batch);
    add(threads, base.blocks, Scale(base.lines, 4, quarters, base.batch), base.batch);
  }
  for (const int blocks : {base.blocks / 2, base.blocks - 1, base.blocks + 1, base.blocks * 2}) {
    if (blocks < 1) continue;
    add(base.threads, blocks, base.lines, base.batch);
    add(Scale(base.threads, base.blocks, blocks, kWarpSize), blocks, base.lines, base.batch);
    add(base.threads, blocks, Scale(base.lines, base.blocks, blocks, base.batch), base.batch);
  }
  for (const int batches : {-2, -1, 1, 2}) {
    all.Add().lines += batches * base.batch;
  }
  for (const int batch : {base.batch / 2, base.batch - 1, base.batch + 1, base.batch * 2}) {
    if (batch >= 1) add(base.threads, base.blocks, std::max(base.lines / batch, 1) * batch, batch);
  }
  return all.Those([&](const TilePolicy& next) {
    return next.threads >= kWarpSize && next.threads <= max_warps * kWarpSize &&
           next.threads * next.blocks <= kMaxResidentThreads && next.lines >= 1;
  });
}

std::vector<Policy> SortNeighbours(const Policy& policy, int max_warps) {
  Variations<SortPolicy> all(policy);
  const SortPolicy& base = all.base();
  for (const int threads : {base.threads / 2, base.threads * 2}) {
    SortPolicy& next = all.Add();
    next.threads = threads;
    next.split_blocks = Scale(base.split_blocks, base.threads, threads, 1);
    next.finish_blocks = Scale(base.finish_blocks, base.threads, threads, 1);
  }
  for (const int step : {-1, 1}) {
    all.Add().split_blocks += step;
    all.Add().split_items += 4 * step;
    all.Add().finish_blocks += step;
    all.Add().finish_items += 2 * step;
    all.Add().finish_bins += 4 * step;
    all.Add().fill_percent += 5 * step;
    if (const int blocks = base.split_blocks + step; blocks >= 1) {
      SortPolicy& next = all.Add();
      next.split_blocks = blocks;
      next.split_items = Scale(base.split_items, base.split_blocks, blocks, 4);
    }
    if (const int blocks = base.finish_blocks + step; blocks >= 1) {
      SortPolicy& next = all.Add();
      next.finish_blocks = blocks;
      next.finish_items = Scale(base.finish_items, base.finish_blocks, blocks, 2);
    }
  }
  for (const int ahead : {base.ahead / 2, std::max(1, base.ahead * 2)}) all.Add().ahead = ahead;
  return all.Those([&](const SortPolicy& next) {
    constexpr int kLeastThreads = 256;  // One for each digit.
    return next.threads >= kLeastThreads && next.threads <= max_warps * kWarpSize &&
           next.threads * std::max(next.split_blocks, next.finish_blocks) <= kMaxResidentThreads &&
           std::min({next.split_blocks, next.split_items, next.finish_blocks, next.finish_items,
                     next.finish_bins, next.fill_percent}) >= 1 &&
           next.fill_percent < 100;
  });
}

}  // namespace

absl::StatusOr<PolicySpace> PolicySpace::Of(std::string_view primitive) {
  constexpr PolicySpace kSpaces[] = {
      {"reduce", 32},   {"scan", 32},   {"select", 31}, {"runs", 31},
      {"segments", 32}, {"groups", 32}, {"sort", 16},   {"map", 32},
  };
  std::vector<std::string_view> known;
  for (const PolicySpace& space : kSpaces) {
    if (space.primitive_ == primitive) return space;
    known.push_back(space.primitive_);
  }
  return absl::InvalidArgumentError(absl::StrCat("there is no primitive '",
                                                 absl::CEscape(primitive), "'; use one of ",
                                                 absl::StrJoin(known, ", ")));
}

std::vector<Policy> PolicySpace::Neighbours(const Policy& policy) const {
  return primitive_ == "sort" ? SortNeighbours(policy, max_warps_)
                              : TileNeighbours(policy, max_warps_);
}

std::string PolicySpace::Override(const Policy& from, const Policy& to) const {
  std::vector<int> fields;
  for (size_t i = 0; i < to.size(); ++i) {
    fields.push_back(to[i] == from[i] ? Target::kKeep : to[i] == 0 ? Target::kZero : to[i]);
  }
  return absl::StrCat(primitive_, "=", absl::StrJoin(fields, ","));
}

std::string PolicySpace::Spell(const Policy& policy) const {
  return absl::StrCat(primitive_ == "sort" ? "SortPolicy{" : "TilePolicy{",
                      absl::StrJoin(policy, ", "), "}");
}

std::optional<Policy> Descend(const PolicySpace& space, const Policy& start, int rounds,
                              Costs costs) {
  constexpr double kNoise = 0.005;
  std::optional<Policy> best;
  double best_cost = std::numeric_limits<double>::infinity();
  std::set<Policy> seen = {start};
  std::vector<Policy> batch = {start};
  for (int round = 0; round < rounds; ++round) {
    const Policy centre = best.value_or(start);
    for (const Policy& next : space.Neighbours(centre)) {
      if (seen.insert(next).second) batch.push_back(next);
    }
    const std::vector<std::optional<double>> found = costs(batch);
    for (size_t i = 0; i < found.size(); ++i) {
      const double bar = best == centre ? best_cost * (1 - kNoise) : best_cost;
      if (!found[i] || *found[i] >= bar) continue;
      best = batch[i];
      best_cost = *found[i];
    }
    if (found.size() < batch.size() || best.value_or(start) == centre) break;
    batch.clear();
  }
  return best;
}

}  // namespace warpmill::bench
