// Reduce and Scan. Both fold each tile alone, and then the tiles' totals in order.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/folder.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {
namespace {

using State = Folder::State;

// Gives result k the type of folds[k].
plan::Formula CastForFolds(plan::Formula formula, std::span<const plan::Fold> folds) {
  using plan::Node;
  for (size_t k = 0; k < folds.size(); ++k) {
    if (formula.result_type(k) == folds[k].type) continue;
    formula.nodes.push_back({.kind = Node::Kind::kCast,
                             .type = folds[k].type,
                             .arguments = {formula.results[k], Node::kNone, Node::kNone}});
    formula.results[k] = static_cast<int>(formula.nodes.size()) - 1;
  }
  return formula;
}

// One thread's part in a scan. Its tiles and chunks are counted in the direction of the scan.
class Scanner {
 public:
  Scanner(const plan::Scan& scan, const plan::Formula& formula, const plan::Operands& operands)
      : scan_(scan),
        operands_(operands),
        folder_(Folder::For(scan.fold)),
        evaluator_(formula, operands) {}

  State Total(Stretch tile) {
    State total = folder_.Identity();
    ForEachChunk(tile, [&](Stretch chunk) { total = folder_.Reduce(total, Read(chunk), chunk); });
    return total;
  }

  void Write(Stretch tile, State state) {
    ForEachChunk(tile, [&](Stretch chunk) {
      void* out = ElementAt(operands_.outputs[0], scan_.fold.type, Indices(chunk).begin);
      state = folder_.Scan(state, Read(chunk), static_cast<int>(chunk.length), scan_.exclusive,
                           scan_.reverse ? reversed_ : out);
      if (scan_.reverse) Reverse(reversed_, chunk.length, out);
    });
  }

 private:
  Stretch Indices(Stretch chunk) const {
    return scan_.reverse ? Stretch{operands_.length - chunk.end(), chunk.length} : chunk;
  }

  const void* Read(Stretch chunk) {
    evaluator_.Evaluate(Indices(chunk));
    if (!scan_.reverse) return evaluator_.result(0);
    Reverse(evaluator_.result(0), chunk.length, reversed_);
    return reversed_;
  }

  void Reverse(const void* from, int64_t length, void* to) const {
    VisitWidth(scan_.fold.type, [&]<class Bits> {
      const auto* first = static_cast<const Bits*>(from);
      std::reverse_copy(first, first + length, static_cast<Bits*>(to));
    });
  }

  const plan::Scan& scan_;
  const plan::Operands& operands_;
  const Folder& folder_;
  Evaluator evaluator_;
  alignas(uint64_t) std::byte reversed_[kChunkLength * sizeof(uint64_t)];
};

State StartOf(const plan::Scan& scan, const void* initial) {
  const Folder& folder = Folder::For(scan.fold);
  if (initial != nullptr) return folder.Reduce(folder.Identity(), initial, {0, 1});
  return scan.exclusive ? folder.Empty() : folder.Identity();
}

}  // namespace

void Run(const plan::Reduce& reduce, const plan::Formula& formula, const plan::Operands& operands) {
  const plan::Formula cast = CastForFolds(formula, reduce.folds);
  std::vector<const Folder*> folders;
  std::vector<std::vector<State>> totals;  // By fold, and then by tile.
  for (const plan::Fold fold : reduce.folds) {
    folders.push_back(&Folder::For(fold));
    totals.emplace_back(kernels::CeilDiv(operands.length, kTileLength));
  }

  RunWorkers(operands.length, [&](Tiles& tiles) {
    Evaluator evaluator(cast, operands);
    std::vector<State> states(folders.size());
    while (const std::optional<Stretch> tile = tiles.Next()) {
      for (size_t k = 0; k < folders.size(); ++k) states[k] = folders[k]->Identity();
      ForEachChunk(*tile, [&](Stretch chunk) {
        evaluator.Evaluate(chunk);
        for (size_t k = 0; k < folders.size(); ++k) {
          states[k] = folders[k]->Reduce(states[k], evaluator.result(k), chunk);
        }
      });
      for (size_t k = 0; k < folders.size(); ++k) totals[k][tile->begin / kTileLength] = states[k];
    }
  });

  std::span<void* const> outputs = operands.outputs;
  for (size_t k = 0; k < folders.size(); ++k) {
    State state = folders[k]->Empty();
    for (const State total : totals[k]) state = folders[k]->Append(state, total);
    folders[k]->Finish(state, outputs);
    outputs = outputs.subspan(reduce.folds[k].finds() ? 2 : 1);
  }
}

void Run(const plan::Scan& scan, const plan::Formula& formula, const plan::Operands& operands) {
  if (operands.length == 0) return;
  const plan::Formula cast = CastForFolds(formula, {&scan.fold, 1});
  const Folder& folder = Folder::For(scan.fold);
  Relay<State> relay(StartOf(scan, operands.initial));
  RunWorkers(operands.length, [&](Tiles& tiles) {
    Scanner scanner(scan, cast, operands);
    while (const std::optional<Stretch> tile = tiles.Next()) {
      const State total = tile->end() < operands.length ? scanner.Total(*tile) : folder.Identity();
      scanner.Write(*tile, relay.Pass(*tile, [&](State s) { return folder.Append(s, total); }));
    }
  });
}

}  // namespace warpmill::backend::cpu
