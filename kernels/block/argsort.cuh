#pragma once

#include "kernels/block/sort.cuh"

namespace warpmill::kernels {

// Finds the stable order of up to kThreads * kItems codes on chip, by sorting words that each hold
// a code's distance from the lowest above the code's index. The words have 32 bits if that is
// enough, unless the codes are kSparse: so unlikely to lie that close that it is not worth
// compiling.
template <int kThreads, int kItems, int kBinsEach, bool kSparse = false>
class BlockArgsort {
  template <class Word>
  using Sorter = BlockSort<Word, kThreads, kItems, kBinsEach, /*kDistinct=*/true>;
  static constexpr int kIndexBits = kThreads * kItems <= 1 << 14 ? 14 : 15;
  static constexpr u32 kIndexMask = (1 << kIndexBits) - 1;
  static_assert(kThreads * kItems <= 1 << kIndexBits);

 public:
  using Layout = BlockStriped<kThreads, kItems>;
  // The narrow sorter's storage is a prefix of this.
  using Storage = typename Sorter<u64>::Storage;

  // Gives, in the same layout, the index of the code that belongs at each place. Items past `count`
  // must repeat one of the codes, and come back meaning nothing. `code_at(index)` reads a code
  // again. Needs a barrier before the storage is used for something else.
  template <OneOf<u32, u64> Code, class CodeAt>
  WARPMILL_DEVICE static Array<u32, kItems> Sort(Storage& storage, const Array<Code, kItems>& codes,
                                                 int count, CodeAt code_at) {
    Sorter<u64>::Clear(storage);
    const CodeRange<Code> range = BlockRange<kThreads>(codes);
    const u64 span = range.high - range.low;
    if constexpr (!kSparse) {
      if (span >> (32 - kIndexBits) == 0) {
        auto& narrow = reinterpret_cast<typename Sorter<u32>::Storage&>(storage);
        SortWords<u32>(narrow, count, u32(span), [&](int j) { return u32(codes[j] - range.low); });
        return IndicesOf(narrow.codes);
      }
    }
    // A range too wide for the word loses its lowest bits, which seldom decide anything.
    const int lost_bits = sizeof(Code) == 8 ? Max(0, kIndexBits - LeadingZeros(span)) : 0;
    SortWords<u64>(storage, count, span >> lost_bits,
                   [&](int j) { return u64{codes[j] - range.low} >> lost_bits; });
    if (lost_bits > 0) RestoreLostBits(storage.codes, count, code_at);
    return IndicesOf(storage.codes);
  }

 private:
  template <class Word, class Distance>
  WARPMILL_DEVICE static void SortWords(typename Sorter<Word>::Storage& storage, int count,
                                        Word span, Distance distance) {
    const u32 first = Layout::First();
    Array<Word, kItems> words;
#pragma unroll
    for (int j = 0; j < kItems; ++j)
      words[j] = distance(j) << kIndexBits | (first + j * Layout::kStride);
    Sorter<Word>::Sort(storage, words, count, {0, span << kIndexBits | u32(count - 1)});
  }

  template <class Word>
  WARPMILL_DEVICE static Array<u32, kItems> IndicesOf(const Word* sorted) {
    const Word* own = sorted + Layout::First();
    Array<u32, kItems> indices;
#pragma unroll
    for (int j = 0; j < kItems; ++j) indices[j] = u32(own[j * Layout::kStride]) & kIndexMask;
    return indices;
  }

  // A copy at each step of the merge sort would add a sixth to the time that it takes to compile.
  template <class CodeAt>
  __device__ __noinline__ static bool LessInFull(u64 a, u64 b, CodeAt code_at) {
    return code_at(int(a & kIndexMask)) < code_at(int(b & kIndexMask));
  }

  template <class CodeAt>
  WARPMILL_DEVICE static void RestoreLostBits(u64* words, int count, CodeAt code_at) {
    // Equal codes are in the order of their indices already, and the merge sort keeps that.
    const auto less = [=](u64 a, u64 b) {
      return (a ^ b) > kIndexMask ? a < b : LessInFull(a, b, code_at);
    };
    bool sorted = true;
    for (int i = int(threadIdx.x) + 1; i < count; i += kThreads) {
      sorted &= !less(words[i], words[i - 1]);
    }
    if (!__syncthreads_and(sorted)) BlockMergeSort<kThreads, kItems>(words, count, less);
  }
};

}  // namespace warpmill::kernels
