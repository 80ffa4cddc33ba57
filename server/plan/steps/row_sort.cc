#include "server/plan/steps/row_sort.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "server/plan/views.h"
#include "server/plan/wire.h"

namespace warpmill::plan {
namespace {

bool IsWhole(const SortKey& key) { return key.bits == 8 * Width(key.array.type()); }

// Keys that one sort handles together: their codes side by side, or a lone key as it is.
class Word {
 public:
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
    const Type type = UnsignedOfWidth(static_cast<int>(std::bit_ceil((bits_ + 7U) / 8)));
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

  bool is_plain() const { return parts_.size() == 1 && IsWhole(parts_[0].key); }

  std::vector<Part> parts_;
  int bits_ = 0;
};

// A segment's id is the key that matters most.
SortKey KeyOf(const Segments& segments) {
  const Value ids = segments.Ids();
  const std::optional<uint64_t> length = ids.graph().terms().Known(ids.length_term());
  if (length && *length <= uint64_t{1} << 32) return {Cast(ids, Type::kUint32)};
  return {.array = Cast(ids, Type::kUint64), .bits = std::bit_width(uint64_t{kMaxLength})};
}

// From the one that matters least.
std::vector<Word> PackWords(std::vector<SortKey> keys, const Segments* segments) {
  if (segments != nullptr) keys.insert(keys.begin(), KeyOf(*segments));
  std::vector<Word> words;
  for (const SortKey& key : keys | std::views::reverse) {
    if (words.empty() || !words.back().TryAdd(key)) words.emplace_back().TryAdd(key);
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
  const std::vector<Word> words = PackWords(keys, segments);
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
      // A sort with a payload ties floats, unless it is given their codes.
      const bool by_code = !stable && word.is_plain_float();
      const Value by =
          by_code ? SortCodeOf(word.Pack(stable), word.descending(), false) : word.Pack(stable);
      const bool descending = word.descending() && !by_code;
      sorted = sorted ? SortPairs(Gather(by, sorted->payload), sorted->payload, descending)
                      : Argsort(by, descending);
    }
  } else if (moving.empty()) {
    const Value alone = SortKeys(packed, last.descending());
    sorted = Sorted{alone, alone};
  } else {
    sorted = SortPairs(packed, moving[0], last.descending());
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
