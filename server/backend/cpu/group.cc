// Group. Each tile is folded by key on its own, and joins the total in the order of the tiles.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/folder.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {
namespace {

// Keys, numbered as they first come, and a state of each fold for each.
class Table {
 public:
  explicit Table(std::span<const plan::Fold> folds) : folds_(folds), states_(folds.size()) {}

  bool is_full() const { return std::ssize(keys_) > plan::Group::kMaxGroups; }

  void Add(const Evaluator& rows, Stretch chunk) {
    std::array<uint16_t, kChunkLength> groups;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const void* keys = rows.result(folds_.size());
    for (int i = 0; i < chunk.length; ++i) groups[i] = NumberOf(Load<uint64_t>(keys, i));
    for (size_t k = 0; k < folds_.size(); ++k) {
      Folder::For(folds_[k]).ReduceGroups(rows.result(k), chunk, groups.data(), states_[k].data());
    }
  }

  // Takes over what `later` has folded, but leaves it its keys.
  void Absorb(Table& later) {
    for (size_t theirs = 0; theirs < later.keys_.size() && !is_full(); ++theirs) {
      const uint16_t own = NumberOf(later.keys_[theirs]);
      for (size_t k = 0; k < folds_.size(); ++k) {
        const Folder& folder = Folder::For(folds_[k]);
        states_[k][own] = folder.Append(states_[k][own],
                                        std::exchange(later.states_[k][theirs], folder.Identity()));
      }
    }
  }

  void Write(const plan::Operands& operands) const {
    std::vector<uint64_t> sorted = keys_;
    std::ranges::sort(sorted);
    for (int64_t rank = 0; rank < std::ssize(sorted); ++rank) {
      const uint16_t number = numbers_.at(sorted[rank]);
      std::span<void* const> outputs = operands.outputs;
      for (size_t k = 0; k < folds_.size(); ++k) {
        const Folder& folder = Folder::For(folds_[k]);
        folder.Finish(folder.Append(folder.Empty(), states_[k][number]),
                      FoldOutputs(folds_[k], outputs).At(rank));
      }
      Store(outputs.front(), rank, sorted[rank]);
    }
    *operands.count = std::ssize(sorted);
  }

 private:
  uint16_t NumberOf(uint64_t key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) {
      keys_.push_back(key);
      for (size_t k = 0; k < folds_.size(); ++k)
        states_[k].push_back(Folder::For(folds_[k]).Identity());
    }
    return entry->second;
  }

  std::span<const plan::Fold> folds_;
  absl::flat_hash_map<uint64_t, uint16_t> numbers_;
  std::vector<uint64_t> keys_;
  std::vector<std::vector<Folder::State>> states_;  // By fold, and then by number.
};

}  // namespace

void Run(const plan::Group& group, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  plan::Formula cast = formula;
  for (size_t k = 0; k < group.folds.size(); ++k) CastResult(cast, k, group.folds[k].type);

  Table total(group.folds);
  std::atomic<bool> too_many = false;
  Relay<Table*> relay(&total);
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Evaluator evaluator(cast, operands);
    Table own(group.folds);
    for (std::optional<Stretch> tile; !too_many && (tile = tiles.Next());) {
      ForEachChunk(*tile, [&](Stretch chunk) {
        if (own.is_full()) return;
        evaluator.Evaluate(chunk);
        own.Add(evaluator, chunk);
      });
      relay.Pass(*tile, [&](Table* so_far) {
        so_far->Absorb(own);
        if (so_far->is_full()) too_many = true;
        return so_far;
      });
    }
  });
  if (!too_many) total.Write(operands);
}

}  // namespace warpmill::backend::cpu
