#include <cstdint>
#include <string>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "tests/bench/family.h"
#include "tests/bench/peer.h"

namespace warpmill::bench {
namespace {

absl::StatusOr<Task> Sort(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}},
      .outputs = {{"sorted", key, spec.count}},
      .steps = "steps { results: 'sorted' sort { keys { array: 'keys' } } }",
      .peer = peer::SortKeys(key),
  };
}

absl::StatusOr<Task> SortPairs(const Spec& spec) {
  const Type key = spec.types[0];
  const Type value = spec.types[1];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"values", value, {Distribution::kUniform}}},
      .outputs = {{"sorted", key, spec.count}, {"moved", value, spec.count}},
      .steps =
          "steps { results: ['sorted', 'moved'] sort { keys { array: 'keys' } values: 'values' } }",
      .peer = peer::SortPairs(key, value),
  };
}

// CUB has no argsort. It sorts pairs whose values are int64 indices, made before the clock starts.
absl::StatusOr<Task> ArgSort(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"", Type::kI64, {Distribution::kIndices}}},
      .outputs = {{"", key, spec.count}, {"indices", Type::kI64, spec.count}},
      .steps = "steps { results: ['', 'indices'] sort { keys { array: 'keys' } } }",
      .peer = peer::SortPairs(key, Type::kI64),
  };
}

// Sums and scans name their result's type, since CUB does not widen it.
absl::StatusOr<Task> Sum(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .outputs = {{"sum", type, 1}},
      .steps =
          absl::Substitute("steps { results: 'sum' reduce { array: 'x' operator: SUM type: $0 } }",
                           FactsOf(type).plan_name),
      .peer = peer::Sum(type),
      .precise_peer = type == Type::kF32 ? peer::PreciseSum() : nullptr,
      .rounded = true,
  };
}

absl::StatusOr<Task> Scan(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .outputs = {{"sums", type, spec.count}},
      .steps =
          absl::Substitute("steps { results: 'sums' scan { array: 'x' operator: SUM type: $0 } }",
                           FactsOf(type).plan_name),
      .peer = peer::Scan(type),
      .precise_peer = type == Type::kF32 ? peer::PreciseScan() : nullptr,
      .rounded = true,
  };
}

absl::StatusOr<Task> ArgMax(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .outputs = {{"index", Type::kI64, 1}, {"max", type, 1}},
      .steps = "steps { results: ['index', 'max'] reduce { array: 'x' operator: ARGMAX } }",
      .peer = peer::ArgMax(type),
  };
}

// The fields of a v1::Constant that holds Quantile(position) exactly.
std::string QuantileText(Type type, uint64_t position) {
  return VisitType(type, [&]<class T> {
    const T value = Quantile<T>(position);
    if constexpr (std::is_floating_point_v<T>) return absl::StrFormat("float: %.17g", value);
    else return absl::StrCat(std::is_signed_v<T> ? "int: " : "uint: ", +value);
  });
}

// The elements are uniform, and the variant is the share of them to keep.
absl::StatusOr<Task> Select(const Spec& spec) {
  if (spec.variant != "half" && spec.variant != "one-percent") {
    return absl::InvalidArgumentError("select keeps 'half' or 'one-percent'");
  }
  const Type type = spec.types[0];
  const uint64_t position = spec.variant == "half" ? uint64_t{1} << 63 : ~uint64_t{0} / 100;
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, {Distribution::kUniform}}},
      .outputs = {{"kept", type, spec.count}, {"", Type::kI64, 1}},
      .steps = absl::Substitute(
          "steps { results: 'kept' select { values: 'x' where { call { "
          "function: LESS arguments { array: 'x' } arguments { constant { $0 } } } } } }",
          QuantileText(type, position)),
      .peer = peer::SelectBelow(type, position),
      .counted = true,
  };
}

constexpr Family kFamilies[] = {
    {"sort", 1, Sort},     {"sort-pairs", 2, SortPairs}, {"argsort", 1, ArgSort},
    {"sum", 1, Sum},       {"argmax", 1, ArgMax},        {"scan", 1, Scan},
    {"select", 1, Select},
};

}  // namespace

std::span<const Family> Families() { return kFamilies; }

}  // namespace warpmill::bench
