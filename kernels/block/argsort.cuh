#pragma once

#include "kernels/block/sort.cuh"

namespace warpmill::kernels {

// Finds the stable order of up to kThreads * kItems codes on chip, by sorting words that each hold
// a code's distance from the lowest above the code's index.
template <int kThreads, int kItems, int kBinsEach>
class BlockArgsort {
  using Sorter = BlockSort<u64, kThreads, kItems, kBinsEach>;
  static constexpr int kIndexBits = 14;
  static constexpr u64 kIndexMask = (1 << kIndexBits) - 1;
  static_assert(Sorter::kCapacity <= 1 << kIndexBits);

 public:
  using Layout = typename Sorter::Layout;
  using Storage = typename Sorter::Storage;

  // Gives, in the same layout, the index of the code that belongs at each place. Items past `count`
  // must repeat one of the codes, and come back meaning nothing. `code_at(index)` reads a code
  // again. Needs a barrier before the storage is used for something else.
  template <OneOf<u32, u64> Code, class CodeAt>
  WARPMILL_DEVICE static Array<u32, kItems> Sort(Storage& storage, const Array<Code, kItems>& codes,
                                                 int count, CodeAt code_at) {
    Sorter::Clear(storage);
    const CodeRange<Code> range = BlockRange<kThreads>(codes);
    // A range too wide for the word loses its lowest bits, which seldom decide anything.
    const u64 span = range.high - range.low;
    const int lost_bits = sizeof(Code) == 8 ? Max(0, kIndexBits - LeadingZeros(span)) : 0;

    const int first = Layout::First();
    Array<u64, kItems> words;
#pragma unroll
    for (int j = 0; j < kItems; ++j) {
      const u32 index = first + j * Layout::kStride;
      words[j] = u64{codes[j] - range.low} >> lost_bits << kIndexBits | index;
    }
    Sorter::Sort(storage, words, count, {0, span >> lost_bits << kIndexBits | u32(count - 1)});
    if (lost_bits > 0) RestoreLostBits(storage.codes, count, code_at);

    const u64* sorted = storage.codes + Layout::First();
    Array<u32, kItems> indices;
#pragma unroll
    for (int j = 0; j < kItems; ++j) indices[j] = u32(sorted[j * Layout::kStride] & kIndexMask);
    return indices;
  }

 private:
  template <class CodeAt>
  WARPMILL_DEVICE static void RestoreLostBits(u64* words, int count, CodeAt code_at) {
    // Equal codes are in the order of their indices already, and the merge sort keeps that.
    const auto less = [=](u64 a, u64 b) {
      if ((a ^ b) > kIndexMask) return a < b;
      return code_at(int(a & kIndexMask)) < code_at(int(b & kIndexMask));
    };
    bool sorted = true;
    for (int i = int(threadIdx.x) + 1; i < count; i += kThreads) {
      sorted &= !less(words[i], words[i - 1]);
    }
    if (!__syncthreads_and(sorted)) BlockMergeSort<kThreads, kItems>(words, count, less);
  }
};

}  // namespace warpmill::kernels
