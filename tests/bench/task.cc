#include "tests/bench/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "tests/bench/family.h"

namespace warpmill::bench {
namespace {

struct ShapeFacts {
  std::string_view name;
  Distribution::Shape shape;
  bool (*suits)(Type) = [](Type) { return true; };
};

constexpr bool IsFloat(Type type) { return type == Type::kF32 || type == Type::kF64; }
constexpr bool IsWide(Type type) { return FactsOf(type).width == 8; }

constexpr ShapeFacts kShapes[] = {
    {"uniform", Distribution::kUniform},
    {"sorted", Distribution::kSorted},
    {"reversed", Distribution::kReversed},
    {"constant", Distribution::kConstant},
    {"few-valued", Distribution::kFewValued},
    {"half-constant", Distribution::kHalfConstant},
    {"zipf", Distribution::kZipf},
    {"normal", Distribution::kNormal, IsFloat},
    {"lognormal", Distribution::kLognormal, IsFloat},
    {"timestamps", Distribution::kTimestamps, IsWide},
    {"clustered", Distribution::kClustered, IsWide},
    {"below-N", Distribution::kBelow},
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

}  // namespace

absl::StatusOr<Distribution> Spec::ParseDistribution() const {
  if (std::string_view text = variant; absl::ConsumePrefix(&text, "below-")) {
    const uint64_t bound = ParseWholeNumber(text).value_or(0);
    if (bound == 0) return absl::InvalidArgumentError("below-N needs a whole number N from 1 up");
    return Distribution{Distribution::kBelow, bound};
  }
  ASSIGN_OR_RETURN(const ShapeFacts facts,
                   Lookup<ShapeFacts>(kShapes, &ShapeFacts::name, variant, "distribution"));
  if (!facts.suits(types[0])) {
    return absl::InvalidArgumentError(
        absl::StrCat(FactsOf(types[0]).row_name, " cannot hold ", variant, " values"));
  }
  return Distribution{facts.shape};
}

absl::StatusOr<Task> ParseTask(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  if (parts.size() != 4) {
    return absl::InvalidArgumentError("a name is OPERATION/TYPES/DISTRIBUTION/COUNT");
  }
  ASSIGN_OR_RETURN(const Family family,
                   Lookup(Families(), &Family::operation, parts[0], "operation"));

  Spec spec = {.variant = parts[2]};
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
