#include "server/plan/steps/word.h"

#include <algorithm>
#include <bit>

namespace warpmill::plan {
namespace {

bool IsWhole(const SortKey& key) { return key.bits == 8 * Width(key.array.type()); }

}  // namespace

Value SortCodeOf(Value key, bool descending, bool tied) {
  if (key.type() == Type::kBool) key = Cast(key, Type::kUint8);
  if (tied) return Call(descending ? Function::kTiedDescending : Function::kTiedAscending, {key});
  return Call(descending ? Function::kDescending : Function::kAscending, {key});
}

bool Word::TryAdd(const SortKey& key) {
  if (bits_ + key.bits > 64) return false;
  parts_.push_back({key, bits_});
  bits_ += key.bits;
  return true;
}

bool Word::is_plain() const {
  return parts_.size() == 1 && IsWhole(parts_[0].key) && bits_ >= 8 * least_width_;
}

Value Word::Codes(bool tied) const {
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

std::optional<Value> Word::Unpack(Value column, Value sorted) const {
  if (!is_plain()) return Decode(column, sorted);
  return parts_[0].key.array.element() == column.element() ? std::optional(sorted) : std::nullopt;
}

std::optional<Value> Word::Decode(Value column, Value codes) const {
  for (const auto& [key, shift] : parts_) {
    if (key.array.element() != column.element() || !IsWhole(key) || IsFloat(column.type()))
      continue;
    const Type type = column.type() == Type::kBool ? Type::kUint8 : column.type();
    return Cast(SortCodeOf(Cast(codes >> shift, type), key.descending, false), column.type());
  }
  return std::nullopt;
}

}  // namespace warpmill::plan
