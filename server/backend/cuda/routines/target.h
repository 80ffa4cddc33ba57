// The GPU that kernels are made for.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/tuning/architecture.h"

namespace warpmill::backend::cuda {

// A policy is a struct of ints, and these are they.
template <class Policy>
using PolicyFields = std::array<int, sizeof(Policy) / sizeof(int)>;

// As C++ source.
template <class Policy>
std::string Spell(std::string_view type, Policy policy) {
  return absl::StrCat(type, "{", absl::StrJoin(std::bit_cast<PolicyFields<Policy>>(policy), ", "),
                      "}");
}

struct Target {
  using Overrides = absl::flat_hash_map<std::string, std::vector<int>>;

  // In an override, these keep a field's default, and make it 0.
  static constexpr int kKeep = 0;
  static constexpr int kZero = -1;

  // From text such as "scan=256,3;sort=0,0,24": a primitive's name, and the first fields of its
  // policy. A later entry for the same primitive is laid over an earlier one.
  static absl::StatusOr<Overrides> ParseOverrides(std::string_view text);

  kernels::Architecture architecture;
  int multiprocessors;
  Overrides overrides;
  std::function<void(std::string_view primitive, std::span<const int> fields)> on_policy;

  template <class Policy>
  Policy Tune(std::string_view primitive, Policy policy) const {
    auto fields = std::bit_cast<PolicyFields<Policy>>(policy);
    Adjust(primitive, fields);
    return std::bit_cast<Policy>(fields);
  }

 private:
  void Adjust(std::string_view primitive, std::span<int> fields) const;
};

}  // namespace warpmill::backend::cuda
