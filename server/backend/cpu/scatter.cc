// Scatter. Threads share the output, and change it only by atomic operations.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {
namespace {

using Mode = plan::Scatter::Mode;

// One thread's changes to an output of INT64s, held back in a direct-mapped cache. An element that
// many indices name then costs a few atomic operations, and not one each on a contested line.
template <Mode kMode>
class Tally {
 public:
  explicit Tally(const plan::Operands& operands)
      : output_(static_cast<int64_t*>(operands.outputs[0])), entries_(EntryCount(operands)) {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() {
    for (const Entry& entry : entries_) Flush(entry);
  }

  // `i` grows from each call to the next.
  void Note(int64_t target, int64_t i) {
    Entry& entry = entries_[target & (entries_.size() - 1)];
    if (entry.target != target) {
      Flush(entry);
      entry = {.target = target};
      // An atomic operation overlaps no other's wait for memory.
      __builtin_prefetch(output_ + target, /*rw=*/1);
    }
    entry.value = kMode == Mode::kCount ? entry.value + 1 : i + 1;
  }

 private:
  struct Entry {
    int64_t target = 0;
    int64_t value = 0;  // 0 changes nothing.
  };

  // An output that fits the second-level cache is held whole. Of a larger one, only the busiest
  // elements would stay long enough to gain.
  static size_t EntryCount(const plan::Operands& operands) {
    constexpr int64_t kWhole = 1 << 16;
    constexpr int64_t kBusiest = 1 << 11;
    const int64_t wanted = operands.size <= kWhole ? operands.size : kBusiest;
    return std::bit_ceil<size_t>(std::min(wanted, operands.length));
  }

  void Flush(Entry entry) const {
    if (entry.value == 0) return;
    const std::atomic_ref element(output_[entry.target]);
    if constexpr (kMode == Mode::kCount) {
      element.fetch_add(entry.value, std::memory_order_relaxed);
    } else {
      int64_t seen = element.load(std::memory_order_relaxed);
      while (seen < entry.value &&
             !element.compare_exchange_weak(seen, entry.value, std::memory_order_relaxed)) {
      }
    }
  }

  int64_t* const output_;
  std::vector<Entry> entries_;
};

// For each index of this thread's tiles whose target is in range, in order, calls `change` with the
// target, the index's chunk and its place there.
template <class Change>
void ForEachTarget(Tiles& tiles, Evaluator& evaluator, int64_t size, Change change) {
  while (const std::optional<Stretch> tile = tiles.Next()) {
    evaluator.Sweep(*tile, [&](Stretch chunk) {
      const void* targets = evaluator.result(0);
      for (int place = 0; place < chunk.length; ++place) {
        const auto target = LoadOnce<int64_t>(targets, place);
        if (0 <= target && target < size) change(target, chunk, place);
      }
    });
  }
}

template <Mode kMode>
void TallyAll(const plan::Formula& formula, const plan::Operands& operands, Lookout& lookout) {
  ZeroBytes(operands.outputs[0], operands.size * sizeof(int64_t));
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Evaluator evaluator(formula, operands);
    Tally<kMode> tally(operands);
    ForEachTarget(tiles, evaluator, operands.size, [&](int64_t target, Stretch chunk, int place) {
      tally.Note(target, chunk.begin + place);
    });
  });
}

template <class Bits>
void StoreAll(const plan::Formula& formula, const plan::Operands& operands, Lookout& lookout) {
  auto* const output = static_cast<Bits*>(operands.outputs[0]);
  ZeroBytes(output, operands.size * sizeof(Bits));
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Evaluator evaluator(formula, operands);
    ForEachTarget(tiles, evaluator, operands.size,
                  [&](int64_t target, Stretch /*chunk*/, int place) {
                    std::atomic_ref(output[target])
                        .store(Load<Bits>(evaluator.result(1), place), std::memory_order_relaxed);
                  });
  });
}

}  // namespace

void Run(const plan::Scatter& scatter, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  switch (scatter.mode) {
    case Mode::kCount:
      return TallyAll<Mode::kCount>(formula, operands, lookout);
    case Mode::kLatest:
      return TallyAll<Mode::kLatest>(formula, operands, lookout);
    case Mode::kStore:
      return VisitWidth(formula.result_type(1),
                        [&]<class Bits> { StoreAll<Bits>(formula, operands, lookout); });
  }
}

}  // namespace warpmill::backend::cpu
