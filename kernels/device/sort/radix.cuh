// A radix sort, whose time hardly depends on the keys: one pass counts the values of every byte,
// and a stable split for each byte follows.
#pragma once

#include "kernels/block/scan.cuh"
#include "kernels/device/last_block.cuh"
#include "kernels/device/rows.cuh"
#include "kernels/device/sort/split.cuh"

namespace warpmill::kernels {

template <SortShape kShape>
class RadixDigits {
  using Types = SortTypes<kShape>;

 public:
  using Key = typename Types::Key;
  static constexpr bool kRadix = true;

  WARPMILL_DEVICE RadixDigits(const SortArgs& args, const SortTile& /*tile*/)
      : order_(args.order), shift_(args.radix_pass * kDigitBits) {}

  WARPMILL_DEVICE Array<u32, 4> operator()(const Array<Key, 4>& keys) const {
    Array<u32, 4> digits;
#pragma unroll
    for (int i = 0; i < 4; ++i) digits[i] = u8(Types::Code(order_, keys[i]) >> shift_);
    return digits;
  }

  WARPMILL_DEVICE static constexpr bool Moves(u32 /*digit*/) { return true; }

 private:
  typename Types::Order order_;
  int shift_;
};

// Launched as DeviceCount() is. Each thread tends one value of one byte, and those of the last
// block find where its keys will start.
template <SortShape kShape>
WARPMILL_DEVICE void SortCountBytes(const SortArgs& args) {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  constexpr TilePolicy kPolicy = CountPolicy({kShape.key_bytes, kShape.key_bytes});
  using Sums = BlockScan<folds::Sum<u64>, kPolicy.threads>;
  static_assert(kPolicy.threads == sizeof(Key) * kDigits);
  u32* counts = DynamicShared<u32>();
  __shared__ typename Sums::Storage storage;
  counts[threadIdx.x] = 0;
  __syncthreads();

  const typename Types::Order order(args.order);
  const auto codes =
      MakeSource([&](i64 /*index*/, Key key) { return MakeTuple(Types::Code(order, key)); },
                 static_cast<const Key*>(args.from.keys));
  ForEachRow<kPolicy>(codes, args.length, [&](const auto& row, i64 /*index*/) {
#pragma unroll
    for (int byte = 0; byte < kShape.key_bytes; ++byte) {
      atomicAdd(&counts[byte * kDigits + u8(row.first >> (byte * kDigitBits))], 1);
    }
  });
  __syncthreads();
  u64* total = args.tables.counts + threadIdx.x;
  if (counts[threadIdx.x] != 0) AtomicAdd(total, counts[threadIdx.x]);

  if (!IsLastBlock(args.ticket)) return;
  const u32 byte = threadIdx.x / kDigits;
  args.tables.coarse_cursors[threadIdx.x % kDigits * SortTables::kCoarseStride + byte] =
      Sums(*total, storage).Exclusive() - byte * args.length;
}

// A block for each tile.
template <SortShape kShape, SortPolicy kPolicy>
WARPMILL_DEVICE void SortSplitBytes(const SortArgs& args) {
  SplitKernel<kShape, kPolicy, RadixDigits<kShape>>::Run(args);
}

}  // namespace warpmill::kernels
