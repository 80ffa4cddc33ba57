// The tuner's search through policies. It needs no GPU.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace warpmill::bench {

// The fields of a policy of kernels/tuning, in order.
using Policy = std::vector<int>;

// The policies of one primitive.
class PolicySpace {
 public:
  static absl::StatusOr<PolicySpace> Of(std::string_view primitive);

  // Those one step away that keep the rules of their type, each once. A step changes one field, or
  // trades two so that a multiprocessor holds as much as before. They may still not compile or fit.
  std::vector<Policy> Neighbours(const Policy& policy) const;

  // The text for --policy_overrides that makes `to` of `from`, and leaves other fields alone.
  std::string Override(const Policy& from, const Policy& to) const;

  // As C++ source.
  std::string Spell(const Policy& policy) const;

  std::string_view primitive() const { return primitive_; }

 private:
  constexpr PolicySpace(std::string_view primitive, int max_warps)
      : primitive_(primitive), max_warps_(max_warps) {}

  std::string_view primitive_;
  int max_warps_;
};

// Gives each policy's cost, or none if it is unusable. It may give fewer, to end the search.
using Costs = absl::FunctionRef<std::vector<std::optional<double>>(std::span<const Policy>)>;

// Moves to the cheapest neighbour at most `rounds` times, while that gains more than noise would.
// No policy is costed twice. Gives none if no policy was usable.
std::optional<Policy> Descend(const PolicySpace& space, const Policy& start, int rounds,
                              Costs costs);

}  // namespace warpmill::bench
