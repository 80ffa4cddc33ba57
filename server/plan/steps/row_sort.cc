#include "server/plan/steps/row_sort.h"

#include <algorithm>
#include <ranges>

#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

// From the one that matters least.
std::vector<Word> PackWords(const std::vector<SortKey>& keys, int least_width) {
  std::vector<Word> words;
  for (const SortKey& key : keys | std::views::reverse) {
    if (words.empty() || !words.back().TryAdd(key)) words.emplace_back(least_width).TryAdd(key);
  }
  return words;
}

}  // namespace

RowSort::Outcome RowSort::Run() const {
  const std::optional<Bounds> bounds =
      segments != nullptr ? std::optional(segments->ToBounds()) : std::nullopt;
  const std::vector<Word> words = PackWords(keys, /*least_width=*/bounds ? 4 : 1);
  const Word& last = words.back();
  const Value packed = last.Pack(stable);
  Values moving;
  for (const Value column : columns) {
    if (!last.Unpack(column, packed) &&
        !std::ranges::contains(moving, column.element(), &Value::element)) {
      moving.push_back(column);
    }
  }

  // Each sort is stable, so the last one decides and the earlier ones break its ties.
  std::optional<Sorted> sorted;
  const bool by_indices = wants_indices || words.size() > 1 || moving.size() > 1 ||
                          (moving.empty() && stable && last.is_plain_float());
  if (by_indices) {
    for (const Word& word : words) {
      const Value by = word.Pack(stable);
      const SortOptions options{word.descending(), bounds};
      sorted = sorted ? SortPairs(Gather(by, sorted->payload), sorted->payload, options)
                      : Argsort(by, options);
    }
  } else if (moving.empty()) {
    const Value alone = SortKeys(packed, {last.descending(), bounds});
    sorted = Sorted{alone, alone};
  } else {
    sorted = SortPairs(packed, moving[0], {last.descending(), bounds});
  }

  Outcome outcome;
  if (wants_indices) outcome.indices = sorted->payload;
  for (const Value column : columns) {
    const std::optional<Value> unpacked = last.Unpack(column, sorted->keys);
    outcome.columns.push_back(unpacked     ? *unpacked
                              : by_indices ? Gather(column, sorted->payload)
                                           : sorted->payload);
  }
  return outcome;
}

}  // namespace warpmill::plan
