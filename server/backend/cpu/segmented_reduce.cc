// A tile writes the segments that end in it. The first of them may have begun in an earlier tile,
// so it waits for the state that the tiles relay.
#include "server/backend/cpu/segmented_reduce.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/folder.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/places.h"
#include "server/backend/cpu/segments.h"

namespace warpmill::backend::cpu {
namespace {

using State = Folder::State;
using States = std::vector<State>;  // By fold.

// Folds one result over the segments of a tile.
class SegmentFolder {
 public:
  SegmentFolder(plan::Fold fold, FoldOutputs outputs)
      : type_(fold.type),
        folder_(Folder::For(fold)),
        outputs_(outputs),
        open_(folder_.Identity()) {}

  // Adds the elements of `chunk` between two places to the open segment.
  void Add(const void* elements, Stretch chunk, int64_t from, int64_t to) {
    if (from == to) return;
    open_ =
        folder_.Reduce(open_, ElementAt(elements, type_, from), {chunk.begin + from, to - from});
  }

  // Ends the open segment, which is number `s` and has all its elements, at the first of `ends`,
  // and a further segment at each of the others.
  void End(int64_t s, const void* elements, Stretch chunk, std::span<const Place> ends) {
    if (lead_) folder_.Finish(open_, outputs_.At(s));
    else lead_ = open_;
    folder_.ReduceRuns(elements, chunk.begin, ends, outputs_.At(s + 1));
    open_ = folder_.Empty();
  }

  // The state of the segment that is open after the tile, from that of the one open before it.
  State Carry(State before) const { return lead_ ? open_ : folder_.Append(before, open_); }

  // Writes the tile's first segment, number `s`, if it ended, and makes ready for another tile.
  void FinishTile(int64_t s, State before) {
    if (lead_) folder_.Finish(folder_.Append(before, *lead_), outputs_.At(s));
    lead_.reset();
    open_ = folder_.Identity();
  }

 private:
  plan::Type type_;
  const Folder& folder_;
  FoldOutputs outputs_;
  std::optional<State> lead_;  // The tile's part of its first segment, once that has ended.
  State open_;
};

// One thread's part in the reduce.
class SegmentReducer {
 public:
  SegmentReducer(std::span<const plan::Fold> folds, const Segments& segments,
                 const plan::Formula& formula, const plan::Operands& operands)
      : segments_(segments) {
    if (operands.length > 0) evaluator_.emplace(formula, operands);
    std::span<void* const> outputs = operands.outputs;
    for (const plan::Fold fold : folds) folders_.emplace_back(fold, FoldOutputs(fold, outputs));
  }

  void Reduce(Stretch tile, Relay<States>& relay) {
    const Segments::Share share = segments_.ShareOf(tile);
    int64_t s = share.ended.begin;
    const auto fold = [&](Stretch chunk) { s = FoldChunk(share, chunk, s); };
    if (share.elements.length > 0) evaluator_->Sweep(share.elements, fold);
    else fold(share.elements);

    const States before = relay.Pass(tile, [&](States states) {
      for (size_t k = 0; k < folders_.size(); ++k) states[k] = folders_[k].Carry(states[k]);
      return states;
    });
    for (size_t k = 0; k < folders_.size(); ++k)
      folders_[k].FinishTile(share.ended.begin, before[k]);
  }

 private:
  // Takes the number of the segment that is open before `chunk`, and returns that of the one after.
  int64_t FoldChunk(const Segments::Share& share, Stretch chunk, int64_t s) {
    for (Place from = 0;;) {
      const std::span<const Place> ends = ListEnds(share, chunk, s, from);
      for (size_t k = 0; k < folders_.size(); ++k) {
        const void* elements = evaluator_ ? evaluator_->result(k) : nullptr;
        folders_[k].Add(elements, chunk, from, ends.empty() ? chunk.length : ends.front());
        if (!ends.empty()) folders_[k].End(s, elements, chunk, ends);
      }
      if (ends.empty()) return s;
      s += std::ssize(ends);
      from = ends.back();
    }
  }

  // Where segments end in `chunk`, from number `s` on and as many as there is room for. The places
  // never fall, nor lie before `from`.
  std::span<const Place> ListEnds(const Segments::Share& share, Stretch chunk, int64_t s,
                                  Place from) {
    const int64_t limit = std::min(share.ended.end() - s, std::ssize(ends_));
    int64_t count = 0;
    for (; count < limit; ++count) {
      const int64_t end = std::min(segments_.Offset(s + count + 1), share.elements.end());
      if (end > chunk.end()) break;
      ends_[count] = from = static_cast<Place>(std::max<int64_t>(from, end - chunk.begin));
    }
    return std::span(ends_).first(count);
  }

  const Segments segments_;
  std::optional<Evaluator> evaluator_;  // Unless there are no elements.
  std::vector<SegmentFolder> folders_;
  std::array<Place, kChunkLength> ends_ = {};
};

}  // namespace

void ReduceSegments(const plan::Reduce& reduce, const plan::Formula& formula,
                    const plan::Operands& operands, Lookout& lookout) {
  const Segments segments(reduce.cuts, operands);
  segments.Check();
  States empty;
  for (const plan::Fold fold : reduce.folds) empty.push_back(Folder::For(fold).Empty());
  Relay<States> relay(empty);
  RunWorkers(segments.walk(), lookout, [&](Tiles& tiles) {
    SegmentReducer reducer(reduce.folds, segments, formula, operands);
    while (const std::optional<Stretch> tile = tiles.Next()) reducer.Reduce(*tile, relay);
  });
}

}  // namespace warpmill::backend::cpu
