#include "server/backend/cuda/routines/target.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace warpmill::backend::cuda {

absl::StatusOr<Target::Overrides> Target::ParseOverrides(std::string_view text) {
  constexpr std::string_view kPrimitives[] = {"map",  "reduce",   "scan", "select",
                                              "runs", "segments", "sort"};
  Overrides overrides;
  for (const std::string_view entry : absl::StrSplit(text, ';', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> sides =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    bool valid = std::ranges::count(kPrimitives, sides.first) == 1;
    std::vector<int>& fields = overrides[sides.first];
    for (const std::string_view field : absl::StrSplit(sides.second, ',')) {
      valid &= absl::SimpleAtoi(field, &fields.emplace_back()) && fields.back() >= 0;
    }
    if (!valid) {
      return absl::InvalidArgumentError(
          absl::StrCat("the policy override \"", absl::CHexEscape(entry),
                       "\" is not NAME=NUMBER,... with one of ", absl::StrJoin(kPrimitives, ", "),
                       " as its name"));
    }
  }
  return overrides;
}

}  // namespace warpmill::backend::cuda
