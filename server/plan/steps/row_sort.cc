#include "server/plan/steps/row_sort.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

bool IsWhole(const SortKey& key) { return key.bits == 8 * Width(key.array.type()); }

// Keys that one sort handles together: their codes side by side, or a lone key as it is.
class Word {
 public:
  explicit Word(int least_width) : least_width_(least_width) {}

  // Adds a key that matters more than those so far, if there is room.
  bool TryAdd(const SortKey& key) {
    if (bits_ + key.bits > 64) return false;
    parts_.push_back({key, bits_});
    bits_ += key.bits;
    return true;
  }

  bool descending() const { return is_plain() && parts_[0].key.descending; }

  Value Pack(bool tied) const {
    if (is_plain()) return parts_[0].key.array;
    const Type type =
        UnsignedOfWidth(std::max(static_cast<int>(std::bit_ceil((bits_ + 7U) / 8)), least_width_));
    std::optional<Value> word;
    for (const auto& [key, shift] : parts_) {
      Value code = SortCodeOf(key.array, key.descending, tied);
      if (!IsWhole(key))
        code = (code >> key.begin_bit) & static_cast<int64_t>((1ULL << key.bits) - 1);
      word = word ? *word | (Cast(code, type) << shift) : Cast(code, type);
    }
    return *word;
  }

  // The sorted `column`, if it is a key that can be read out of the sorted word.
  std::optional<Value> Unpack(Value column, Value sorted) const {
    for (const auto& [key, shift] : parts_) {
      if (key.array.element() != column.element()) continue;
      if (is_plain()) return sorted;
      if (!IsWhole(key) || IsFloat(column.type())) continue;
      const Type type = column.type() == Type::kBool ? Type::kUint8 : column.type();
      return Cast(SortCodeOf(Cast(sorted >> shift, type), key.descending, false), column.type());
    }
    return std::nullopt;
  }

  // Whether sorting by the word alone leaves floats that tie out of their order.
  bool is_plain_float() const { return is_plain() && IsFloat(parts_[0].key.array.type()); }

 private:
  struct Part {
    SortKey key;
    int shift;
  };

  bool is_plain() const {
    return parts_.size() == 1 && IsWhole(parts_[0].key) && bits_ >= 8 * least_width_;
  }

  int least_width_;  // In bytes.
  std::vector<Part> parts_;
  int bits_ = 0;
};

// From the one that matters least.
std::vector<Word> PackWords(const std::vector<SortKey>& keys, int least_width) {
  std::vector<Word> words;
  for (const SortKey& key : keys | std::views::reverse) {
    if (words.empty() || !words.back().TryAdd(key)) words.emplace_back(least_width).TryAdd(key);
  }
  return words;
}

}  // namespace

Value SortCodeOf(Value key, bool descending, bool tied) {
  if (key.type() == Type::kBool) key = Cast(key, Type::kUint8);
  if (tied) return Call(descending ? Function::kTiedDescending : Function::kTiedAscending, {key});
  return Call(descending ? Function::kDescending : Function::kAscending, {key});
}

RowSort::Outcome RowSort::Run() const {
  const std::optional<Value> offsets =
      segments != nullptr ? std::optional(segments->ProvenOffsets()) : std::nullopt;
  const std::vector<Word> words = PackWords(keys, /*least_width=*/offsets ? 4 : 1);
  const Word& last = words.back();
  const Value packed = last.Pack(stable);
  Values moving;
  for (const Value column : columns) {
    if (!last.Unpack(column, packed) &&
        std::ranges::count(moving, column.element(), &Value::element) == 0) {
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
      const SortOptions options{word.descending(), offsets};
      sorted = sorted ? SortPairs(Gather(by, sorted->payload), sorted->payload, options)
                      : Argsort(by, options);
    }
  } else if (moving.empty()) {
    const Value alone = SortKeys(packed, {last.descending(), offsets});
    sorted = Sorted{alone, alone};
  } else {
    sorted = SortPairs(packed, moving[0], {last.descending(), offsets});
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
