// Sort. Keys become the unsigned codes of KeyOrder. A stable sort orders records of a code and an
// index, no two of which are equal, and then moves everything else by those indices.
#include <algorithm>
#include <cstdint>
#include <span>

#include "hwy/base.h"
#include "kernels/core/key_order.h"
#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"
#include "server/backend/cpu/segments.h"
#include "server/backend/cpu/sort_codes.h"

namespace warpmill::backend::cpu {
namespace {

using Payload = plan::Sort::Payload;

// out[i] = at(i), on all threads.
template <class T, class At>
void Tabulate(T* out, int64_t length, At at) {
  ForEachTile(length, [&](Stretch tile) {
    // Copies, which the compiler can tell that no store changes.
    T* const to = out;
    const At local = at;
    for (int64_t i = tile.begin; i < tile.end(); ++i) to[i] = local(i);
  });
}

// Segmented keys are too wide to be counted, so this is the only step that segments change.
template <class Code>
void SortByComparing(const plan::Sort& sort, const plan::Operands& operands,
                     std::span<Code> codes) {
  if (sort.cuts != plan::Cuts::kNone) SortCodes(codes, Segments(sort.cuts, operands));
  else SortCodes(codes);
}

// Whether there are enough keys to pay for a bin for every code.
template <class Bits>
bool WorthCounting(int64_t length) {
  return length >= CountingSort<Bits>::kBins;
}

template <class Order, class Bits = Order::Bits>
void SortKeys(const plan::Sort& sort, Order order, const plan::Operands& operands) {
  const int64_t length = operands.length;
  const auto* keys = static_cast<const Bits*>(operands.arrays[0]);
  auto* out = static_cast<Bits*>(operands.outputs[0]);
  const auto code_at = [=](int64_t i) { return order.Encode(keys[i]); };
  if constexpr (sizeof(Bits) <= 2) {
    // Highway sorts no bytes.
    if (sizeof(Bits) == 1 || WorthCounting<Bits>(length)) {
      CountingSort<Bits>(length, code_at).ForEachRun([&](Bits code, Stretch run) {
        std::fill_n(out + run.begin, run.length, order.Decode(code));
      });
      return;
    }
  }
  if constexpr (sizeof(Bits) >= 2) {
    Tabulate(out, length, code_at);
    SortByComparing(sort, operands, std::span(out, length));
    Tabulate(out, length, [=](int64_t i) { return order.Decode(out[i]); });
  }
}

// Records in one word, with the code on top, and in two words for when they do not fit.
template <class Bits>
struct OneWord {
  using Record = uint64_t;
  static constexpr int kIndexBits = 64 - 8 * sizeof(Bits);

  static Record Make(Bits code, int64_t index) { return Record{code} << kIndexBits | index; }
  static Bits Code(Record record) { return static_cast<Bits>(record >> kIndexBits); }
  static int64_t Index(Record record) {
    return static_cast<int64_t>(record & ((Record{1} << kIndexBits) - 1));
  }
};

template <class Bits>
struct TwoWords {
  using Record = hwy::uint128_t;

  static Record Make(Bits code, int64_t index) {
    return {.lo = static_cast<uint64_t>(index), .hi = code};
  }
  static Bits Code(Record record) { return static_cast<Bits>(record.hi); }
  static int64_t Index(Record record) { return static_cast<int64_t>(record.lo); }
};

bool FitsOneWord(plan::Type key, int64_t length) {
  const int index_bits = 64 - 8 * plan::Width(key);
  return index_bits > 0 && length <= int64_t{1} << index_bits;
}

template <class Layout, class Order, class Bits = Order::Bits>
void SortRecords(const plan::Sort& sort, Order order, const plan::Operands& operands,
                 std::span<typename Layout::Record> records) {
  const auto* keys = static_cast<const Bits*>(operands.arrays[0]);
  const int64_t length = std::ssize(records);
  const auto code_at = [=](int64_t i) { return order.EncodeTied(keys[i]); };
  if constexpr (sizeof(Bits) <= 2) {
    if (WorthCounting<Bits>(length)) {
      CountingSort<Bits>(length, code_at)
          .Scatter(code_at, [=](int64_t i, Bits code, int64_t place) {
            records[place] = Layout::Make(code, i);
          });
      return;
    }
  }
  Tabulate(records.data(), length, [=](int64_t i) { return Layout::Make(code_at(i), i); });
  SortByComparing(sort, operands, records);
}

// Array `k`, or a copy of it in `spare` if output `k` is about to overwrite it.
template <class Bits>
const Bits* Preserve(const plan::Operands& operands, int k, void* spare) {
  if (operands.arrays[k] != operands.outputs[k]) {
    return static_cast<const Bits*>(operands.arrays[k]);
  }
  CopyBytes(spare, operands.arrays[k], operands.length * sizeof(Bits));
  return static_cast<const Bits*>(spare);
}

// The scratch holds the records, and then room for Preserve().
template <class Layout, class Order, class Bits = Order::Bits>
void SortStably(const plan::Sort& sort, Order order, const plan::Operands& operands) {
  const int64_t length = operands.length;
  auto* records = reinterpret_cast<Layout::Record*>(operands.scratch.data());
  void* spare = records + length;
  SortRecords<Layout>(sort, order, operands, {records, records + length});

  // Decoding is far cheaper than fetching, but zeros and NaNs share their codes.
  const Bits* keys = Order::kFloat ? Preserve<Bits>(operands, 0, spare) : nullptr;
  const Bits zero = order.EncodeTied(0);
  const Bits nan = order.EncodeTied(static_cast<Bits>(-1));
  Tabulate(static_cast<Bits*>(operands.outputs[0]), length, [=](int64_t i) {
    const Bits code = Layout::Code(records[i]);
    const bool shared = Order::kFloat && (code == zero || code == nan);
    return shared ? keys[Layout::Index(records[i])] : order.Decode(code);
  });

  const auto index_at = [=](int64_t i) { return Layout::Index(records[i]); };
  if (sort.payload == Payload::kIndices) {
    Tabulate(static_cast<int64_t*>(operands.outputs[1]), length, index_at);
    return;
  }
  VisitWidth(sort.value, [&]<class Value> {
    const auto* values = Preserve<Value>(operands, 1, spare);
    Tabulate(static_cast<Value*>(operands.outputs[1]), length,
             [=](int64_t i) { return values[index_at(i)]; });
  });
}

void MoveToPlaces(const plan::Sort& sort, const plan::Operands& operands) {
  const auto* places = static_cast<const uint32_t*>(operands.arrays[0]);
  VisitWidth(sort.value, [&]<class Value> {
    const auto* values = Preserve<Value>(operands, 1, operands.scratch.data());
    auto* out = static_cast<Value*>(operands.outputs[1]);
    ForEachTile(operands.length, [&](Stretch tile) {
      for (int64_t i = tile.begin; i < tile.end(); ++i) out[places[i]] = values[i];
    });
  });
  if (!sort.wants_keys) return;
  Tabulate(static_cast<uint32_t*>(operands.outputs[0]), operands.length,
           [](int64_t i) { return static_cast<uint32_t>(i); });
}

template <class Order, class Bits = Order::Bits>
void SortInOrder(const plan::Sort& sort, Order order, const plan::Operands& operands) {
  if (sort.payload == Payload::kNone) return SortKeys(sort, order, operands);
  if constexpr (sizeof(Bits) <= 4) {
    if (FitsOneWord(sort.key, operands.length)) {
      return SortStably<OneWord<Bits>>(sort, order, operands);
    }
  }
  // No memory holds so many narrower keys.
  if constexpr (sizeof(Bits) >= 4) SortStably<TwoWords<Bits>>(sort, order, operands);
}

}  // namespace

void Run(const plan::Sort& sort, const plan::Formula& /*formula*/, const plan::Operands& operands,
         Lookout& /*lookout*/) {
  if (sort.cuts != plan::Cuts::kNone && !Segments(sort.cuts, operands).Check()) {
    for (size_t k = 0; k < operands.outputs.size(); ++k) {
      ZeroBytes(operands.outputs[k], operands.length * sort.OutputWidth(k));
    }
    return;
  }
  if (operands.length == 0) return;
  if (sort.keys_are_places) return MoveToPlaces(sort, operands);
  plan::VisitType(sort.key, [&]<class Key> {
    const kernels::KeyOrderOf<Key> order(kernels::OrderSpec::Of<Key>(sort.descending));
    SortInOrder(sort, order, operands);
  });
}

size_t SortScratchBytes(const plan::Sort& sort, int64_t length) {
  if (sort.payload == Payload::kNone) return 0;
  const size_t record = FitsOneWord(sort.key, length) ? sizeof(uint64_t) : sizeof(hwy::uint128_t);
  const size_t spare = std::max(plan::IsFloat(sort.key) ? plan::Width(sort.key) : 0,
                                sort.payload == Payload::kValues ? plan::Width(sort.value) : 0);
  return length * (record + spare);
}

}  // namespace warpmill::backend::cpu
