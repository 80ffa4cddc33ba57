// Select. A tile is packed into private memory, with each byte of its mask read once, and copied
// out when the tiles before it have been counted. So the count is always what was written.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {
namespace {

// An index within a chunk.
using Place = uint16_t;

// Masks are read a word at a time.
constexpr int kGroup = 8;
static_assert(std::endian::native == std::endian::little);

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

// Lists where `mask` is true, with no branch on it, and returns how many such places there are.
// `places` has room for `length`.
int FindTrue(const void* mask, int length, Place* __restrict places) {
  int count = 0;
  int i = 0;
  for (; i + kGroup <= length; i += kGroup) {
    uint64_t word;
    std::memcpy(&word, static_cast<const std::byte*>(mask) + i, kGroup);
    // The product gathers the low bit of every byte into the top byte.
    const SetBits& set = kSetBits[(word & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56];
    for (int j = 0; j < kGroup; ++j) places[count + j] = static_cast<Place>(i + set.places[j]);
    count += set.count;
  }
  for (; i < length; ++i) {
    places[count] = static_cast<Place>(i);
    count += Load<bool>(mask, i);
  }
  return count;
}

// One thread's part in a select.
class Packer {
 public:
  Packer(const plan::Formula& formula, const plan::Operands& operands)
      : formula_(formula), operands_(operands), evaluator_(formula, operands) {
    for (size_t k = 0; k + 1 < formula.results.size(); ++k) {
      packed_.push_back(std::make_unique_for_overwrite<std::byte[]>(
          std::min(operands.length, kTileLength) * plan::Width(formula.result_type(k))));
    }
  }

  // Returns how many elements of the tile are kept.
  int64_t Pack(Stretch tile) {
    count_ = 0;
    ForEachChunk(tile, [&](Stretch chunk) {
      evaluator_.Evaluate(chunk);
      Place places[kChunkLength];
      const void* mask = evaluator_.result(packed_.size());
      const int kept = FindTrue(mask, static_cast<int>(chunk.length), places);
      for (size_t k = 0; k < packed_.size(); ++k) Append(k, {places, places + kept});
      count_ += kept;
    });
    return count_;
  }

  // Writes what the latest tile kept, from index `first` of each output.
  void Write(int64_t first) const {
    for (size_t k = 0; k < packed_.size(); ++k) {
      const plan::Type type = formula_.result_type(k);
      std::memcpy(ElementAt(operands_.outputs[k], type, first), packed_[k].get(),
                  count_ * plan::Width(type));
    }
  }

 private:
  void Append(size_t k, std::span<const Place> places) {
    VisitWidth(formula_.result_type(k), [&]<class Bits> {
      const auto* elements = static_cast<const Bits*>(evaluator_.result(k));
      Bits* out = reinterpret_cast<Bits*>(packed_[k].get()) + count_;
      for (const Place place : places) *out++ = elements[place];
    });
  }

  const plan::Formula& formula_;
  const plan::Operands& operands_;
  Evaluator evaluator_;
  std::vector<std::unique_ptr<std::byte[]>> packed_;  // By output.
  int64_t count_ = 0;
};

}  // namespace

void Run(const plan::Select& /*select*/, const plan::Formula& formula,
         const plan::Operands& operands) {
  Relay<int64_t> relay(0);
  RunWorkers(operands.length, [&](Tiles& tiles) {
    Packer packer(formula, operands);
    while (const std::optional<Stretch> tile = tiles.Next()) {
      const int64_t kept = packer.Pack(*tile);
      packer.Write(relay.Pass(*tile, [&](int64_t before) { return before + kept; }));
    }
  });
  *operands.count = relay.total();
}

}  // namespace warpmill::backend::cpu
