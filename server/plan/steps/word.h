// Sort keys, and several of them packed into one.
#pragma once

#include <optional>
#include <vector>

#include "server/plan/value.h"

namespace warpmill::plan {

// Unsigned integers whose ascending order is that of the keys. Unless `tied`, they tell apart the
// two zeros and the NaNs.
Value SortCodeOf(Value key, bool descending, bool tied = true);

struct SortKey {
  Value array;
  bool descending = false;
  // Which bits of the key's code count; by default all.
  int begin_bit = 0;
  int bits = 8 * Width(array.type());
};

// Keys that one sort handles together: their codes side by side, or a lone key as it is.
class Word {
 public:
  explicit Word(int least_width) : least_width_(least_width) {}

  // Adds a key that matters more than those so far, if there is room.
  bool TryAdd(const SortKey& key);

  bool descending() const { return is_plain() && parts_[0].key.descending; }
  // Whether sorting by the word alone leaves floats that tie out of their order.
  bool is_plain_float() const { return is_plain() && IsFloat(parts_[0].key.array.type()); }

  Value Pack(bool tied) const { return is_plain() ? parts_[0].key.array : Codes(tied); }
  // The sorted `column`, if it is a key that can be read out of the sorted word.
  std::optional<Value> Unpack(Value column, Value sorted) const;

  // Likewise, but as codes even for a lone key.
  Value Codes(bool tied) const;
  std::optional<Value> Decode(Value column, Value codes) const;

 private:
  struct Part {
    SortKey key;
    int shift;
  };

  bool is_plain() const;

  int least_width_;  // In bytes.
  std::vector<Part> parts_;
  int bits_ = 0;
};

}  // namespace warpmill::plan
