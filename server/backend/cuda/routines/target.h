// The GPU that kernels are made for.
#pragma once

#include <array>
#include <bit>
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

  // From text such as "scan=256,3;sort=0,0,24": a primitive's name, and the first fields of its
  // policy, of which 0 keeps the default.
  static absl::StatusOr<Overrides> ParseOverrides(std::string_view text);

  kernels::Architecture architecture;
  int multiprocessors;
  Overrides overrides;

  template <class Policy>
  Policy Tune(std::string_view primitive, Policy policy) const {
    const auto found = overrides.find(primitive);
    if (found == overrides.end()) return policy;
    auto fields = std::bit_cast<PolicyFields<Policy>>(policy);
    for (size_t i = 0; i < fields.size() && i < found->second.size(); ++i) {
      if (found->second[i] != 0) fields[i] = found->second[i];
    }
    return std::bit_cast<Policy>(fields);
  }
};

}  // namespace warpmill::backend::cuda
