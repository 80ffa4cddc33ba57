// Select. A tile is packed into private memory, with each byte of its mask read once, and copied
// out when the tiles before it have been counted. So the count is always what was written.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "server/backend/cpu/elements.h"
#include "server/backend/cpu/evaluator.h"
#include "server/backend/cpu/folder.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/places.h"
#include "server/backend/cpu/primitives.h"

namespace warpmill::backend::cpu {
namespace {

using Mode = plan::Select::Mode;
using State = Folder::State;

// What a tile gives to one output, until it is known where that goes.
class Parcel {
 public:
  Parcel(plan::Type type, void* output, int64_t capacity)
      : type_(type),
        output_(output),
        memory_(std::make_unique_for_overwrite<std::byte[]>(capacity * plan::Width(type))) {}

  // Returns room for `count` more elements.
  void* Extend(int64_t count) {
    return ElementAt(memory_.get(), type_, std::exchange(count_, count_ + count));
  }

  void Add(const void* elements, std::span<const Place> places) {
    VisitWidth(type_, [&]<class Bits> {
      auto* out = static_cast<Bits*>(Extend(std::ssize(places)));
      for (const Place place : places) *out++ = static_cast<const Bits*>(elements)[place];
    });
  }

  // Moves the elements to the output, from index `first` on.
  void Deliver(int64_t first) {
    if (count_ > 0) std::memcpy(OutputAt(first), memory_.get(), count_ * plan::Width(type_));
    count_ = 0;
  }

  // Likewise for the firsts and lasts of spans, of which `before` came earlier: only the firsts.
  void DeliverFirsts(int64_t before) {
    VisitWidth(type_, [&]<class Bits> {
      const auto* ends = reinterpret_cast<const Bits*>(memory_.get());
      auto* out = static_cast<Bits*>(OutputAt((before + 1) / 2));
      for (int64_t i = before % 2; i < count_; i += 2) *out++ = ends[i];
    });
    count_ = 0;
  }

  void* OutputAt(int64_t index) const { return ElementAt(output_, type_, index); }

 private:
  plan::Type type_;
  void* output_;
  std::unique_ptr<std::byte[]> memory_;
  int64_t count_ = 0;
};

// Folds one result over the runs of a tile. The elements before the tile's first head belong to a
// run of an earlier tile, and its last run may go on in a later one. Those two stay states, and the
// tile in which a run ends writes it.
class RunFolder {
 public:
  // `parcels` are those of the fold's one or two outputs.
  RunFolder(plan::Fold fold, std::vector<Parcel> parcels)
      : type_(fold.type),
        folder_(Folder::For(fold)),
        parcels_(std::move(parcels)),
        open_(folder_.Identity()) {}

  void Add(const void* elements, Stretch chunk, std::span<const Place> heads) {
    open_ = folder_.Reduce(open_, elements, {chunk.begin, heads.empty() ? chunk.length : heads[0]});
    if (heads.empty()) return;
    if (lead_) folder_.Finish(open_, Extend(1));
    else lead_ = open_;
    folder_.ReduceRuns(elements, chunk.begin, heads, Extend(std::ssize(heads) - 1));
    open_ = folder_.Reduce(folder_.Empty(), ElementAt(elements, type_, heads.back()),
                           chunk.Part(chunk.begin + heads.back(), kChunkLength));
  }

  // The run that is open after the tile, given the one that was before it.
  State Carry(State before) const { return lead_ ? open_ : folder_.Append(before, open_); }

  // Writes the runs that end in the tile, before which `runs` began, and is ready for another.
  void Deliver(int64_t runs, State before) {
    if (lead_) Close(runs, folder_.Append(before, *lead_));
    for (Parcel& parcel : parcels_) parcel.Deliver(runs);
    lead_.reset();
    open_ = folder_.Identity();
  }

  // Writes the last of `runs` runs, if there is one.
  void Close(int64_t runs, State state) const {
    if (runs == 0) return;
    Outputs outputs = {};
    for (size_t k = 0; k < parcels_.size(); ++k) outputs[k] = parcels_[k].OutputAt(runs - 1);
    folder_.Finish(state, outputs);
  }

 private:
  using Outputs = std::array<void*, 2>;

  Outputs Extend(int64_t count) {
    Outputs outputs = {};
    for (size_t k = 0; k < parcels_.size(); ++k) outputs[k] = parcels_[k].Extend(count);
    return outputs;
  }

  plan::Type type_;
  const Folder& folder_;
  std::vector<Parcel> parcels_;
  std::optional<State> lead_;  // What came before the first head, once there has been one.
  State open_;                 // What has come since the latest head.
};

// What the tiles up to some index hand on.
struct Progress {
  int64_t count = 0;  // How often the mask was true.
  int64_t last = 0;   // For spans: where it last was.
  // By result, the state of the open run. It means nothing while the count is 0.
  std::array<State, plan::Formula::kMaxResults> open = {};
};

// One thread's part in a select.
class Packer {
 public:
  Packer(const plan::Select& select, const plan::Formula& formula, const plan::Operands& operands)
      : spans_(select.mode == Mode::kSpans),
        length_(operands.length),
        mask_result_(select.folds.size()),
        evaluator_(formula, operands),
        places_(select.mode == Mode::kPartition) {
    auto output = operands.outputs.begin();
    const auto next_parcel = [&](plan::Type type) {
      return Parcel(type, *output++, std::min(length_, kTileLength));
    };
    for (size_t k = 0; k < select.folds.size(); ++k) {
      if (const std::optional<plan::Fold>& fold = select.folds[k]; fold && spans_) {
        span_lengths_.push_back(static_cast<int64_t*>(*output++));
      } else if (fold) {
        std::vector<Parcel> parcels;
        if (fold->finds()) parcels.push_back(next_parcel(plan::Type::kInt64));
        parcels.push_back(next_parcel(fold->type));
        folded_.emplace_back(k, RunFolder(*fold, std::move(parcels)));
      } else {
        kept_.emplace_back(k, next_parcel(formula.result_type(k)));
        if (select.mode == Mode::kPartition)
          others_.emplace_back(k, next_parcel(formula.result_type(k)));
      }
    }
  }

  void Pack(Stretch tile) {
    count_ = 0;
    ends_.clear();
    evaluator_.Sweep(tile, [&](Stretch chunk) {
      places_.Read(evaluator_.result(mask_result_), static_cast<int>(chunk.length));
      for (auto& [k, parcel] : kept_) parcel.Add(evaluator_.result(k), places_.of_true());
      for (auto& [k, parcel] : others_) parcel.Add(evaluator_.result(k), places_.of_false());
      for (auto& [k, runs] : folded_) runs.Add(evaluator_.result(k), chunk, places_.of_true());
      count_ += std::ssize(places_.of_true());
      if (span_lengths_.empty()) return;
      for (const Place place : places_.of_true()) ends_.push_back(chunk.begin + place);
    });
  }

  // From before the packed tile to after it.
  Progress Advance(Progress progress) const {
    progress.count += count_;
    if (!ends_.empty()) progress.last = ends_.back();
    for (const auto& [k, runs] : folded_) progress.open[k] = runs.Carry(progress.open[k]);
    return progress;
  }

  void Deliver(Stretch tile, const Progress& before) {
    if (spans_) return DeliverSpans(tile, before);
    for (auto& [k, parcel] : kept_) parcel.Deliver(before.count);
    for (auto& [k, parcel] : others_) parcel.Deliver(tile.begin - before.count);
    for (auto& [k, runs] : folded_) {
      if (tile.end() == length_) runs.Close(before.count + count_, runs.Carry(before.open[k]));
      runs.Deliver(before.count, before.open[k]);
    }
  }

 private:
  // A span's length is written by the tile in which it ends.
  void DeliverSpans(Stretch tile, const Progress& before) {
    for (auto& [k, parcel] : kept_) parcel.DeliverFirsts(before.count);
    if (tile.end() == length_) ends_.push_back(length_);
    for (int64_t* const lengths : span_lengths_) {
      for (int64_t i = 1 - before.count % 2; i < std::ssize(ends_); i += 2) {
        lengths[(before.count + i) / 2] = ends_[i] - (i > 0 ? ends_[i - 1] : before.last) + 1;
      }
    }
  }

  // Each with the number of its result.
  template <class T>
  using ByResult = std::vector<std::pair<size_t, T>>;

  const bool spans_;
  const int64_t length_;
  const size_t mask_result_;
  Evaluator evaluator_;
  MaskPlaces places_;
  ByResult<Parcel> kept_;
  ByResult<Parcel> others_;
  ByResult<RunFolder> folded_;
  std::vector<int64_t*> span_lengths_;
  std::vector<int64_t> ends_;  // Of the spans in the packed tile, if their lengths are wanted.
  int64_t count_ = 0;          // How often the mask is true in the packed tile.
};

}  // namespace

void Run(const plan::Select& select, const plan::Formula& formula, const plan::Operands& operands,
         Lookout& lookout) {
  plan::Formula cast = formula;
  for (size_t k = 0; k < select.folds.size(); ++k) {
    if (select.folds[k]) CastResult(cast, k, select.folds[k]->type);
  }
  Relay<Progress> relay(Progress{});
  RunWorkers({0, operands.length}, lookout, [&](Tiles& tiles) {
    Packer packer(select, cast, operands);
    const auto advance = [&](const Progress& before) { return packer.Advance(before); };
    while (const std::optional<Stretch> tile = tiles.Next()) {
      packer.Pack(*tile);
      packer.Deliver(*tile, relay.Pass(*tile, advance));
    }
  });
  *operands.count = relay.total().count;
}

}  // namespace warpmill::backend::cpu
