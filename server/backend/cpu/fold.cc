// Reduce and Scan. Both fold each tile alone, and then the tiles' totals in order.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/folder.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"
#include "server/backend/cpu/segmented_reduce.h"

namespace warpmill::backend::cpu {
namespace {

using State = Folder::State;

// A reduce holds the totals of this much at a time: 32 KiB a fold, whatever its length.
constexpr int64_t kBatchLength = 2048 * kTileLength;

// What a tile does to the state of a scan.
struct Effect {
  State total;    // Of the elements from its last restart on, with the seed; or else of all.
  bool restarts;  // Whether it has one, so that the state before it counts for nothing.
};

// One thread's part in a scan. Its tiles and chunks are counted in the direction of the scan.
class Scanner {
 public:
  Scanner(const plan::Scan& scan, const plan::Formula& formula, const plan::Operands& operands,
          State seed)
      : scan_(scan),
        operands_(operands),
        folder_(Folder::For(scan.fold)),
        segmented_(formula.results.size() > 1),
        evaluator_(formula, operands),
        restarts_{nullptr, seed} {}

  // Works backwards, as nothing before the last restart matters.
  Effect Measure(Stretch tile) {
    State total = folder_.Identity();
    for (int64_t c = kernels::CeilDiv<int64_t>(tile.length, kChunkLength) - 1; c >= 0; --c) {
      const Stretch chunk = tile.Part(tile.begin + c * kChunkLength, kChunkLength);
      Read(chunk);
      const std::optional<int64_t> restart = LastRestart(chunk.length);
      const int64_t from = restart.value_or(0);
      const State part = folder_.Reduce(restart ? restarts_.seed : folder_.Identity(),
                                        ElementAt(elements_, scan_.fold.type, from),
                                        chunk.Part(chunk.begin + from, kChunkLength));
      total = folder_.Append(part, total);
      if (restart) return {total, true};
    }
    return {total, false};
  }

  void Write(Stretch tile, State state) {
    ForEachChunk(tile, [&](Stretch chunk) {
      Read(chunk);
      void* out = ElementAt(operands_.outputs[0], scan_.fold.type, Indices(chunk).begin);
      state = folder_.Scan(state, elements_, static_cast<int>(chunk.length), scan_.exclusive,
                           restarts_, scan_.reverse ? reversed_ : out);
      if (scan_.reverse) Reverse(scan_.fold.type, reversed_, chunk.length, out);
    });
  }

 private:
  Stretch Indices(Stretch chunk) const {
    return scan_.reverse ? Stretch{operands_.length - chunk.end(), chunk.length} : chunk;
  }

  void Read(Stretch chunk) {
    evaluator_.Evaluate(Indices(chunk));
    const auto in_order = [&](size_t k, plan::Type type, void* spare) -> const void* {
      if (!scan_.reverse) return evaluator_.result(k);
      Reverse(type, evaluator_.result(k), chunk.length, spare);
      return spare;
    };
    elements_ = in_order(0, scan_.fold.type, reversed_);
    if (segmented_) restarts_.flags = in_order(1, plan::Type::kBool, reversed_flags_);
  }

  // Within the latest chunk.
  std::optional<int64_t> LastRestart(int64_t length) const {
    const auto* flags = static_cast<const std::byte*>(restarts_.flags);
    const void* last = flags != nullptr ? memrchr(flags, 1, length) : nullptr;
    if (last == nullptr) return std::nullopt;
    return static_cast<const std::byte*>(last) - flags;
  }

  static void Reverse(plan::Type type, const void* from, int64_t length, void* to) {
    VisitWidth(type, [&]<class Bits> {
      const auto* first = static_cast<const Bits*>(from);
      std::reverse_copy(first, first + length, static_cast<Bits*>(to));
    });
  }

  const plan::Scan& scan_;
  const plan::Operands& operands_;
  const Folder& folder_;
  const bool segmented_;
  Evaluator evaluator_;
  // The latest chunk.
  const void* elements_ = nullptr;
  Folder::Restarts restarts_;
  alignas(uint64_t) std::byte reversed_[kChunkLength * sizeof(uint64_t)];
  std::byte reversed_flags_[kChunkLength];
};

State SeedOf(const plan::Scan& scan, const void* initial) {
  const Folder& folder = Folder::For(scan.fold);
  if (initial != nullptr) return folder.Reduce(folder.Identity(), initial, {0, 1});
  return scan.exclusive ? folder.Empty() : folder.Identity();
}

// The total of each tile of `batch`: by tile, and then by fold. No tile waits for another, so a
// task takes many neighbours, which memory supplies faster than it does tiles dealt out in turn.
std::vector<State> FoldTiles(std::span<const Folder* const> folders, const plan::Formula& formula,
                             const plan::Operands& operands, Stretch batch, Lookout& lookout) {
  constexpr int kTasksPerThread = 8;
  const int64_t tiles = kernels::CeilDiv(batch.length, kTileLength);
  const int64_t tasks = std::min<int64_t>(tiles, kTasksPerThread * ThreadCount());
  const int chunk_length = LongestChunk(formula);
  std::vector<State> totals(tiles * folders.size());
  RunTasks(tasks, [&](int64_t task) {
    Evaluator evaluator(formula, operands);
    std::vector<State> states(folders.size());
    const auto fold = [&](Stretch chunk) {
      for (size_t k = 0; k < folders.size(); ++k) {
        states[k] = folders[k]->Reduce(states[k], evaluator.result(k), chunk);
      }
    };
    const int64_t end = tiles * (task + 1) / tasks;
    for (int64_t tile = tiles * task / tasks; tile < end && !lookout.ShouldStop(); ++tile) {
      for (size_t k = 0; k < folders.size(); ++k) states[k] = folders[k]->Identity();
      const Stretch indices = batch.Part(batch.begin + tile * kTileLength, kTileLength);
      evaluator.Sweep(indices, fold, chunk_length);
      std::ranges::copy(states, totals.begin() + tile * std::ssize(states));
    }
  });
  return totals;
}

}  // namespace

void Run(const plan::Reduce& reduce, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  plan::Formula cast = formula;
  std::vector<const Folder*> folders;
  std::vector<State> states;
  for (const plan::Fold fold : reduce.folds) {
    CastResult(cast, folders.size(), fold.type);
    states.push_back(folders.emplace_back(&Folder::For(fold))->Empty());
  }
  if (reduce.cuts != plan::Cuts::kNone) return ReduceSegments(reduce, cast, operands, lookout);

  const Stretch all = {0, operands.length};
  for (int64_t begin = 0; begin < all.length; begin += kBatchLength) {
    const std::vector<State> totals =
        FoldTiles(folders, cast, operands, all.Part(begin, kBatchLength), lookout);
    if (!lookout.status().ok()) return;
    for (size_t i = 0; i < totals.size(); ++i) {
      const size_t k = i % folders.size();
      states[k] = folders[k]->Append(states[k], totals[i]);
    }
  }

  std::span<void* const> outputs = operands.outputs;
  for (size_t k = 0; k < folders.size(); ++k) {
    folders[k]->Finish(states[k], FoldOutputs(reduce.folds[k], outputs).At(0));
  }
}

void Run(const plan::Scan& scan, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  if (operands.length == 0) return;
  plan::Formula cast = formula;
  CastResult(cast, 0, scan.fold.type);
  const Folder& folder = Folder::For(scan.fold);
  const State seed = SeedOf(scan, operands.aside);
  Relay<State> relay(seed);
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Scanner scanner(scan, cast, operands, seed);
    while (const std::optional<Stretch> tile = tiles.Next()) {
      // Nothing follows the last tile.
      const Effect effect =
          tile->end() < operands.length ? scanner.Measure(*tile) : Effect{seed, true};
      const auto advance = [&](State before) {
        return effect.restarts ? effect.total : folder.Append(before, effect.total);
      };
      scanner.Write(*tile, relay.Pass(*tile, advance));
    }
  });
}

}  // namespace warpmill::backend::cpu
