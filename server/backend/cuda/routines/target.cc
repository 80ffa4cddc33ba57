#include "server/backend/cuda/routines/target.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace warpmill::backend::cuda {

absl::StatusOr<Target::Overrides> Target::ParseOverrides(std::string_view text) {
  constexpr std::string_view kPrimitives[] = {"map",  "reduce", "scan",     "select",
                                              "runs", "groups", "segments", "sort"};
  Overrides overrides;
  for (const std::string_view entry : absl::StrSplit(text, ';', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> sides =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    bool valid = std::ranges::count(kPrimitives, sides.first) == 1 && !sides.second.empty();
    std::vector<int>& fields = overrides[sides.first];
    const std::vector<std::string_view> numbers = absl::StrSplit(sides.second, ',');
    fields.resize(std::max(fields.size(), numbers.size()), kKeep);
    for (size_t i = 0; i < numbers.size(); ++i) {
      int number = kKeep;
      valid &= absl::SimpleAtoi(numbers[i], &number) && number >= kZero;
      if (number != kKeep) fields[i] = number;
    }
    if (!valid) {
      return absl::InvalidArgumentError(
          absl::StrCat("the policy override \"", absl::CHexEscape(entry),
                       "\" is not NAME=NUMBER,... with one of ", absl::StrJoin(kPrimitives, ", "),
                       " as its name; 0 keeps a field, and -1 makes it 0"));
    }
  }
  return overrides;
}

void Target::Adjust(std::string_view primitive, std::span<int> fields) const {
  if (const auto found = overrides.find(primitive); found != overrides.end()) {
    const std::vector<int>& given = found->second;
    for (size_t i = 0; i < std::min(fields.size(), given.size()); ++i) {
      if (given[i] != kKeep) fields[i] = given[i] == kZero ? 0 : given[i];
    }
  }
  if (on_policy) on_policy(primitive, fields);
}

}  // namespace warpmill::backend::cuda
