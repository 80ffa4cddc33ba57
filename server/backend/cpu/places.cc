#include "server/backend/cpu/places.h"

#include <bit>
#include <cstddef>
#include <cstring>

namespace warpmill::backend::cpu {
namespace {

// Masks are read a word at a time.
constexpr int kGroup = 8;
static_assert(std::endian::native == std::endian::little && kChunkLength % kGroup == 0);

struct SetBits {
  std::array<Place, kGroup> places;
  int count;
};

constexpr std::array<SetBits, 1 << kGroup> kSetBits = [] {
  std::array<SetBits, 1 << kGroup> table = {};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (Place place = 0; place < kGroup; ++place) {
      if (bits >> place & 1) table[bits].places[table[bits].count++] = place;
    }
  }
  return table;
}();

}  // namespace

// It writes a whole group, for which there is room since `count` is at most `first`.
inline void MaskPlaces::List::Add(int first, uint8_t bits) {
  const SetBits& set = kSetBits[bits];
  Place* __restrict next = places.data() + count;
  for (int j = 0; j < kGroup; ++j) next[j] = static_cast<Place>(first + set.places[j]);
  count += set.count;
}

void MaskPlaces::Read(const void* mask, int length) {
  const auto read_group = [&](int first, int count) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(mask) + first, count);
    // The product gathers the low bit of every byte into the top byte.
    const uint8_t bits = (word & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56;
    true_.Add(first, bits);
    if (partition_) false_.Add(first, bits ^ ((1 << count) - 1));
  };
  true_.count = false_.count = 0;
  int i = 0;
  for (; i + kGroup <= length; i += kGroup) read_group(i, kGroup);
  if (i < length) read_group(i, length - i);
}

}  // namespace warpmill::backend::cpu
