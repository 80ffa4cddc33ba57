#include "tests/bench/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "tests/bench/family.h"
#include "tests/bench/offsets.h"

namespace warpmill::bench {
namespace {

constexpr bool IsAny(Type /*type*/) { return true; }
constexpr bool IsFloat(Type type) { return type == Type::kF32 || type == Type::kF64; }
constexpr bool IsWide(Type type) { return FactsOf(type).width == 8; }

struct ShapeFacts {
  std::string_view name;
  Distribution::Shape shape;
  bool (*suits)(Type) = IsAny;
  uint64_t bound = 0;  // Unless the name ends in N, which stands for it.
};

constexpr ShapeFacts kShapes[] = {
    {"uniform", Distribution::kUniform},
    {"sorted", Distribution::kSorted},
    {"reversed", Distribution::kReversed},
    {"constant", Distribution::kConstant},
    {"few-valued", Distribution::kGroups, IsAny, 16},
    {"half-constant", Distribution::kHalfConstant},
    {"zipf", Distribution::kZipf},
    {"normal", Distribution::kNormal, IsFloat},
    {"lognormal", Distribution::kLognormal, IsFloat},
    {"timestamps", Distribution::kTimestamps, IsWide},
    {"clustered", Distribution::kClustered, IsWide},
    {"nearly-sorted", Distribution::kNearlySorted},
    {"organ-pipe", Distribution::kOrganPipe},
    {"outliers", Distribution::kOutliers},
    {"magnitudes", Distribution::kMagnitudes},
    {"sparse-bits", Distribution::kSparseBits},
    {"clusters-N", Distribution::kClusters},
    {"periodic-N", Distribution::kPeriodic},
    {"below-N", Distribution::kBelow},
    {"groups-N", Distribution::kGroups},
    {"runs-N", Distribution::kRuns},
};

// The entry of `table` whose `key` is `name`.
template <class Entry>
absl::StatusOr<Entry> Lookup(std::span<const Entry> table, std::string_view Entry::* key,
                             std::string_view name, std::string_view what) {
  std::string known;
  for (const Entry& entry : table) {
    if (entry.*key == name) return entry;
    absl::StrAppend(&known, known.empty() ? "" : ", ", entry.*key);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no ", what, " '", absl::CEscape(name), "'; use one of ", known));
}

// Such as "1000" or "4e8".
std::optional<uint64_t> ParseWholeNumber(std::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !(number >= 0 && number < 0x1p64)) return std::nullopt;
  if (number != std::floor(number)) return std::nullopt;
  return static_cast<uint64_t>(number);
}

absl::StatusOr<int> ParseCount(std::string_view text) {
  std::optional<uint64_t> count = ParseWholeNumber(text);
  if (count && *count < 64) count = uint64_t{1} << *count;
  if (count && *count <= std::numeric_limits<int>::max()) return static_cast<int>(*count);
  return absl::InvalidArgumentError(
      absl::StrCat("the count is '", absl::CEscape(text),
                   "'; give its log2 up to 30, or a number from 64 to 2^31 - 1"));
}

absl::StatusOr<uint64_t> ParseSuffix(std::string_view word, std::string_view prefix,
                                     uint64_t most) {
  std::string_view text = word;
  const uint64_t number =
      absl::ConsumePrefix(&text, prefix) ? ParseWholeNumber(text).value_or(0) : 0;
  if (number >= 1 && number <= most) return number;
  return absl::InvalidArgumentError(absl::StrCat("'", absl::CEscape(word), "' is not ", prefix,
                                                 "N for a whole number N from 1 to ", most));
}

}  // namespace

absl::StatusOr<uint64_t> Spec::ParseNumber(std::string_view prefix, uint64_t most) const {
  return ParseSuffix(variant, prefix, most);
}

absl::StatusOr<Distribution> Spec::ParseDistribution(Distribution::Shape usual) const {
  if (distribution.empty()) return Distribution{usual};
  for (const ShapeFacts& facts : kShapes) {
    std::string_view prefix = facts.name;
    if (!absl::ConsumeSuffix(&prefix, "N") || !distribution.starts_with(prefix)) continue;
    ASSIGN_OR_RETURN(const uint64_t bound, ParseSuffix(distribution, prefix, ~uint64_t{0}));
    return Distribution{facts.shape, bound};
  }
  ASSIGN_OR_RETURN(const ShapeFacts facts,
                   Lookup<ShapeFacts>(kShapes, &ShapeFacts::name, distribution, "distribution"));
  if (!facts.suits(types[0])) {
    return absl::InvalidArgumentError(
        absl::StrCat(FactsOf(types[0]).row_name, " cannot hold ", distribution, " values"));
  }
  return Distribution{facts.shape, facts.bound};
}

absl::StatusOr<std::vector<int32_t>> Spec::ParseOffsets() const {
  if (variant == "zipf-lengths") return ZipfOffsets(count);
  if (variant == "four-segments") return EvenOffsets(count, (count - 1) / 4 + 1);
  if (variant.starts_with("random-")) {
    ASSIGN_OR_RETURN(const uint64_t mean, ParseNumber("random-", count));
    return RandomOffsets(count, static_cast<int>(mean));
  }
  if (!variant.starts_with("length-")) {
    return absl::InvalidArgumentError(
        absl::StrCat("there are no segments '", absl::CEscape(variant),
                     "'; use one of length-N, random-N, four-segments, zipf-lengths"));
  }
  ASSIGN_OR_RETURN(const uint64_t length, ParseNumber("length-", count));
  return EvenOffsets(count, static_cast<int>(length));
}

absl::StatusOr<Task> ParseTask(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  if (parts.size() != 4) {
    return absl::InvalidArgumentError("a name is OPERATION/TYPES/DISTRIBUTION/COUNT");
  }
  ASSIGN_OR_RETURN(const Family family,
                   Lookup(Families(), &Family::operation, parts[0], "operation"));

  Spec spec = {.distribution = parts[2]};
  if (family.has_variant) {
    const std::pair<std::string_view, std::string_view> sides =
        absl::StrSplit(parts[2], absl::MaxSplits('+', 1));
    spec = {.variant = sides.first, .distribution = sides.second};
  }
  for (const std::string_view type : absl::StrSplit(parts[1], '+')) {
    ASSIGN_OR_RETURN(const TypeFacts facts,
                     Lookup<TypeFacts>(kTypes, &TypeFacts::row_name, type, "type"));
    spec.types.push_back(facts.type);
  }
  if (spec.types.size() != family.types) {
    return absl::InvalidArgumentError(absl::StrCat("the number of types for ", family.operation,
                                                   " is ", family.types, ", not ",
                                                   spec.types.size()));
  }
  ASSIGN_OR_RETURN(spec.count, ParseCount(parts[3]));

  ASSIGN_OR_RETURN(Task task, family.make(spec));
  if (!task.peer) {
    return absl::InvalidArgumentError(
        absl::StrCat("CUB's ", family.operation, " is not compiled for ", parts[1]));
  }
  return task;
}

}  // namespace warpmill::bench
