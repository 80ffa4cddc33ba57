// The two ways in which unsigned codes are put in order: by comparing, and by counting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/core/basics.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/segments.h"

namespace warpmill::backend::cpu {

// An insertion sort with no branch on the codes, which would be mispredicted.
template <class Code>
void SortFewCodes(std::span<Code> codes) {
  for (size_t i = 1; i < codes.size(); ++i) {
    Code carried = codes[i];
    for (size_t j = 0; j < i; ++j) {
      const Code here = codes[j];
      const bool lower = carried < here;
      codes[j] = lower ? carried : here;
      carried = lower ? here : carried;
    }
    codes[i] = carried;
  }
}

// Sorts in place. Each split gives both sides a share of the codes that matches their share of the
// threads, whatever the values.
template <class Code>
void SortCodes(std::span<Code> codes, int threads = ThreadCount()) {
  // So few do not repay a call to Highway.
  constexpr size_t kFew = 8;
  if (codes.size() <= kFew) return SortFewCodes(codes);
  if (threads == 1 || std::ssize(codes) < 2 * kTileLength) {
    hwy::VQSort(codes.data(), codes.size(), hwy::SortAscending());
    return;
  }
  const int low_threads = threads / 2;
  const size_t split = codes.size() / threads * low_threads;
  hwy::VQSelect(codes.data(), codes.size(), split, hwy::SortAscending());
  RunTasks(2, [&](int64_t side) {
    if (side == 0) SortCodes(codes.first(split), low_threads);
    else SortCodes(codes.subspan(split), threads - low_threads);
  });
}

// Sorts each segment in place, from the tile in which it ends. A long one calls on a share of the
// threads that matches its share of the codes.
template <class Code>
void SortCodes(std::span<Code> codes, const Segments& segments) {
  const int64_t per_thread = kernels::CeilDiv<int64_t>(std::ssize(codes), ThreadCount());
  ForEachTile(segments.walk().length, [&](Stretch tile) {
    const Stretch ended = segments.ShareOf(tile).ended;
    for (int64_t s = ended.begin; s < ended.end(); ++s) {
      const int64_t begin = segments.Offset(s);
      const int64_t length = segments.Offset(s + 1) - begin;
      if (length < 2) continue;
      const int64_t threads = length <= per_thread ? 1 : kernels::CeilDiv(length, per_thread);
      SortCodes(codes.subspan(begin, length), static_cast<int>(threads));
    }
  });
}

// Where a stable sort puts each of a sequence of narrow codes.
template <class Code>
class CountingSort {
 public:
  static constexpr int64_t kBins = int64_t{1} << 8 * sizeof(Code);

  // `code_at` gives the code at an index, and the same one each time.
  template <class CodeAt>
  CountingSort(int64_t length, CodeAt code_at)
      : all_{0, length},
        places_(std::clamp<int64_t>(length / std::max(kTileLength, 4 * kBins), 1, ThreadCount())) {
    RunTasks(std::ssize(places_), [&](int64_t p) {
      places_[p].resize(kBins);
      int64_t* counts = places_[p].data();
      const Stretch piece = Piece(p);
      for (int64_t i = piece.begin; i < piece.end(); ++i) ++counts[code_at(i)];
    });
    int64_t total = 0;
    for (int64_t bin = 0; bin < kBins; ++bin) {
      for (std::vector<int64_t>& places : places_) total += std::exchange(places[bin], total);
    }
  }

  // Calls `fill` with codes and the places that they take, which together cover all places once.
  template <class Fill>
  void ForEachRun(Fill fill) const {
    const std::vector<int64_t>& starts = places_.front();
    ForEachTile(all_.length, [&](Stretch tile) {
      auto next = std::ranges::upper_bound(starts, tile.begin);
      for (int64_t begin = tile.begin; begin < tile.end(); ++next) {
        const int64_t end = next == starts.end() ? all_.length : *next;
        fill(static_cast<Code>(next - starts.begin() - 1), tile.Part(begin, end - begin));
        begin = end;
      }
    });
  }

  // Calls `put` with each index, its code and its place.
  template <class CodeAt, class Put>
  void Scatter(CodeAt code_at, Put put) && {
    RunTasks(std::ssize(places_), [&](int64_t p) {
      int64_t* places = places_[p].data();
      const Stretch piece = Piece(p);
      for (int64_t i = piece.begin; i < piece.end(); ++i) {
        const Code code = code_at(i);
        put(i, code, places[code]++);
      }
    });
  }

 private:
  Stretch Piece(int64_t p) const {
    const int64_t length = kernels::CeilDiv(all_.length, std::ssize(places_));
    return all_.Part(p * length, length);
  }

  Stretch all_;
  // For each thread's piece of the sequence and each code, the place of its first such code.
  std::vector<std::vector<int64_t>> places_;
};

}  // namespace warpmill::backend::cpu
