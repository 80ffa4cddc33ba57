#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "tests/bench/family.h"
#include "tests/bench/peer.h"
#include "tests/bench/peer_groups.h"
#include "tests/bench/table.h"

namespace warpmill::bench {
namespace {

absl::StatusOr<Task> Sort(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}},
      .steps = "steps { results: 'sorted' sort { keys { array: 'keys' } } }",
      .results = {"sorted"},
      .peer = peer::SortKeys(key),
      .peer_outputs = {{key, spec.count}},
  };
}

absl::StatusOr<Task> SortPairs(const Spec& spec) {
  const Type key = spec.types[0];
  const Type value = spec.types[1];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"values", value, {Distribution::kUniform}}},
      .steps =
          "steps { results: ['sorted', 'moved'] sort { keys { array: 'keys' } values: 'values' } }",
      .results = {"sorted", "moved"},
      .peer = peer::SortPairs(key, value),
      .peer_outputs = {{key, spec.count}, {value, spec.count}},
  };
}

// CUB has no argsort. It sorts pairs whose values are int64 indices, made before the clock starts.
absl::StatusOr<Task> ArgSort(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"", Type::kI64, {Distribution::kIndices}}},
      .steps = "steps { results: ['', 'indices'] sort { keys { array: 'keys' } } }",
      .results = {"", "indices"},
      .peer = peer::SortPairs(key, Type::kI64),
      .peer_outputs = {{key, spec.count}, {Type::kI64, spec.count}},
  };
}

// Sums and scans name their result's type, since CUB does not widen it.
absl::StatusOr<Task> Sum(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .steps =
          absl::Substitute("steps { results: 'sum' reduce { array: 'x' operator: SUM type: $0 } }",
                           FactsOf(type).plan_name),
      .results = {"sum"},
      .peer = peer::Sum(type),
      .peer_outputs = {{type, 1}},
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
      .steps =
          absl::Substitute("steps { results: 'sums' scan { array: 'x' operator: SUM type: $0 } }",
                           FactsOf(type).plan_name),
      .results = {"sums"},
      .peer = peer::Scan(type),
      .peer_outputs = {{type, spec.count}},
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
      .steps = "steps { results: ['index', 'max'] reduce { array: 'x' operator: ARGMAX } }",
      .results = {"index", "max"},
      .peer = peer::ArgMax(type),
      .peer_outputs = {{Type::kI64, 1}, {type, 1}},
  };
}

// CUB's is unordered, and picks among ties at will, so both sides give only the elements.
absl::StatusOr<Task> TopK(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const uint64_t k, spec.ParseNumber("k", spec.count));
  ASSIGN_OR_RETURN(
      const Distribution distribution,
      spec.ParseDistribution(type == Type::kF32 ? Distribution::kNormal : Distribution::kUniform));
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .steps = absl::Substitute(
          "steps { results: 'top' top_k { array: 'x' k { constant { int: $0 } } } }", k),
      .results = {"top"},
      .peer = peer::TopK(type),
      .peer_outputs = {{type, static_cast<int>(k)}},
      .adapters = {&Table::SortDescending},
  };
}

// A predicate that holds for a share of uniform elements.
struct Threshold {
  uint64_t position;  // It holds below Quantile() of this.
  std::string text;   // The fields of a v1::Expression on 'x'.
};

// The share to keep, of 2^64.
absl::StatusOr<uint64_t> ParseShare(const Spec& spec) {
  constexpr uint64_t kAll = ~uint64_t{0};
  if (spec.variant == "half") return uint64_t{1} << 63;
  if (spec.variant == "one-percent") return kAll / 100;
  if (spec.variant.starts_with("percent-")) {
    ASSIGN_OR_RETURN(const uint64_t percent, spec.ParseNumber("percent-", 100));
    return kAll / 100 * percent;
  }
  if (spec.variant.starts_with("one-in-")) {
    ASSIGN_OR_RETURN(const uint64_t rarity, spec.ParseNumber("one-in-", kAll));
    return kAll / rarity;
  }
  return absl::InvalidArgumentError(
      "the share to keep is half, one-percent, percent-N or one-in-N");
}

absl::StatusOr<Threshold> ParseThreshold(const Spec& spec) {
  ASSIGN_OR_RETURN(const uint64_t position, ParseShare(spec));
  const std::string constant = VisitType(spec.types[0], [&]<class T> {
    const T value = Quantile<T>(position);
    if constexpr (std::is_floating_point_v<T>) return absl::StrFormat("float: %.17g", value);
    else return absl::StrCat(std::is_signed_v<T> ? "int: " : "uint: ", +value);
  });
  return Threshold{position, absl::Substitute("call { function: LESS arguments { array: 'x' } "
                                              "arguments { constant { $0 } } }",
                                              constant)};
}

absl::StatusOr<Task> Select(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Threshold threshold, ParseThreshold(spec));
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .steps = absl::Substitute("steps { results: 'kept' select { values: 'x' where { $0 } } }",
                                threshold.text),
      .results = {"kept"},
      .peer = peer::SelectBelow(type, threshold.position),
      .peer_outputs = {{type, spec.count}, {Type::kI64, 1}},
      .adapters = {&Table::CutToCount},
  };
}

absl::StatusOr<Task> Partition(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const Threshold threshold, ParseThreshold(spec));
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .steps = absl::Substitute(
          "steps { results: ['kept', 'others'] partition { values: 'x' where { $0 } } }",
          threshold.text),
      .results = {"kept", "others"},
      .peer = peer::PartitionBelow(type, threshold.position),
      .peer_outputs = {{type, spec.count}, {Type::kI64, 1}},
      .adapters = {&Table::SplitPartition},
  };
}

absl::StatusOr<Task> RunLengthEncode(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}},
      .steps = "steps { results: ['firsts', '', 'lengths'] runs { keys: 'keys' } }",
      .results = {"firsts", "lengths"},
      .peer = peer::RunLengthEncode(key),
      .peer_outputs = {{key, spec.count}, {Type::kI32, spec.count}, {Type::kI64, 1}},
      .adapters = {&Table::CutToCount, &Table::WidenInt32},
  };
}

absl::StatusOr<Task> NonTrivialRuns(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}},
      .steps =
          "steps { results: ['', 'offsets', 'lengths'] runs { keys: 'keys' non_trivial: true } }",
      .results = {"offsets", "lengths"},
      .peer = peer::NonTrivialRuns(key),
      .peer_outputs = {{Type::kI32, spec.count}, {Type::kI32, spec.count}, {Type::kI64, 1}},
      .adapters = {&Table::CutToCount, &Table::WidenInt32},
  };
}

// The sum of uniform values for each key, where `step` is runs or group_by.
absl::StatusOr<Task> SumByKey(const Spec& spec, std::string_view step, Peer call) {
  const Type key = spec.types[0];
  const Type value = spec.types[1];
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"values", value, {Distribution::kUniform}}},
      .steps = absl::Substitute("steps { results: ['firsts', 'sums'] $0 { keys: 'keys' "
                                "aggregates { array: 'values' operator: SUM } } }",
                                step),
      .results = {"firsts", "sums"},
      .peer = std::move(call),
      .peer_outputs = {{key, spec.count}, {value, spec.count}, {Type::kI64, 1}},
      .adapters = {&Table::CutToCount},
      .precise_peer = value == Type::kF32 ? peer::PreciseReduceByKey() : nullptr,
      .rounded = true,
  };
}

absl::StatusOr<Task> ReduceByKey(const Spec& spec) {
  return SumByKey(spec, "runs", peer::ReduceByKey(spec.types[0], spec.types[1]));
}

absl::StatusOr<Task> GroupSum(const Spec& spec) {
  return SumByKey(spec, "group_by", peer::GroupSum(spec.types[0], spec.types[1]));
}

// Both sides are given the segments by int32 offsets.
absl::StatusOr<Task> SegmentedSum(const Spec& spec) {
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const std::vector<int32_t> offsets, spec.ParseOffsets());
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}, {"offsets", Type::kI32, {}, offsets}},
      .steps = absl::Substitute("steps { results: 'sums' reduce { array: 'x' operator: SUM "
                                "type: $0 segments { offsets: 'offsets' } } }",
                                FactsOf(type).plan_name),
      .results = {"sums"},
      .peer = peer::SegmentedSum(type),
      .peer_outputs = {{type, static_cast<int>(offsets.size()) - 1}},
  };
}

absl::StatusOr<Task> SegmentedSort(const Spec& spec) {
  const Type key = spec.types[0];
  ASSIGN_OR_RETURN(const std::vector<int32_t> offsets, spec.ParseOffsets());
  ASSIGN_OR_RETURN(const Distribution distribution, spec.ParseDistribution());
  return Task{
      .length = spec.count,
      .inputs = {{"keys", key, distribution}, {"offsets", Type::kI32, {}, offsets}},
      .steps =
          "steps { results: 'sorted' sort { keys { array: 'keys' } "
          "segments { offsets: 'offsets' } } }",
      .results = {"sorted"},
      .peer = peer::SegmentedSort(key),
      .peer_outputs = {{key, spec.count}},
  };
}

// The elements are scaled to the bins' range, so none is on the top edge, which CUB leaves out.
absl::StatusOr<Task> Histogram(const Spec& spec) {
  constexpr int kBits = 24;
  constexpr int kBound = 1 << kBits;
  // CUB's scratch holds all the bins once for each block.
  constexpr int kMaxBins = 1 << 20;
  const Type type = spec.types[0];
  ASSIGN_OR_RETURN(const uint64_t bins, spec.ParseNumber("bins-", kMaxBins));
  ASSIGN_OR_RETURN(Distribution distribution, spec.ParseDistribution());
  distribution.bits = kBits;
  return Task{
      .length = spec.count,
      .inputs = {{"x", type, distribution}},
      .steps = absl::Substitute(
          "steps { results: 'counts' histogram { array: 'x' even { bins { constant { int: $0 } } "
          "low { constant { int: 0 } } high { constant { int: $1 } } } } }",
          bins, kBound),
      .results = {"counts"},
      .peer = peer::Histogram(type, kBound),
      .peer_outputs = {{Type::kI32, static_cast<int>(bins)}},
      .adapters = {&Table::WidenInt32},
  };
}

constexpr Family kFamilies[] = {
    {"sort", 1, Sort},
    {"sort-pairs", 2, SortPairs},
    {"argsort", 1, ArgSort},
    {"top-k", 1, TopK, true},
    {"sum", 1, Sum},
    {"argmax", 1, ArgMax},
    {"scan", 1, Scan},
    {"select", 1, Select, true},
    {"partition", 1, Partition, true},
    {"run-length-encode", 1, RunLengthEncode},
    {"non-trivial-runs", 1, NonTrivialRuns},
    {"reduce-by-key", 2, ReduceByKey},
    {"segmented-sum", 1, SegmentedSum, true},
    {"segmented-sort", 1, SegmentedSort, true},
    {"histogram", 1, Histogram, true},
    {"group-sum", 2, GroupSum},
};

}  // namespace

std::span<const Family> Families() { return kFamilies; }

}  // namespace warpmill::bench
