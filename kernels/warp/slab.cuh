#pragma once

#include "kernels/core/containers.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// One warp's room in shared memory for kRows rows, with an array for each of their first kParts
// parts.
template <class Row, int kRows, int kParts = Row::kSize>
class Slab {
 public:
  // The warps' slabs lie one after another from `memory` on.
  WARPMILL_DEVICE explicit Slab(void* memory) {
    const auto address = u32(__cvta_generic_to_shared(memory)) + Warp() * BytesBefore<kParts>();
    // The shuffle keeps the assembler from working the address out again at every store.
    memory_ = static_cast<u8*>(__cvta_shared_to_generic(Shuffle(address, 0)));
  }

  template <int k>
  WARPMILL_DEVICE TupleElement<k, Row>* Part() const {
    return reinterpret_cast<TupleElement<k, Row>*>(memory_ + BytesBefore<k>());
  }

  // In these, `offset` is a multiple of kItems.
  template <int kItems, class RowAt>
  WARPMILL_DEVICE void Write(int offset, RowAt row_at) const {
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      using Piece = Vector<TupleElement<k, Row>, kItems>;
      *reinterpret_cast<Piece*>(Part<k>() + offset) = Piece::Of([&](int i) {
        const Row row = row_at(i);
        return Get<k>(row);
      });
    });
  }

  template <int kItems>
  WARPMILL_DEVICE Array<Row, kItems> Read(int offset) const {
    Array<Row, kItems> rows;
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      const auto piece =
          *reinterpret_cast<Vector<TupleElement<k, Row>, kItems>*>(Part<k>() + offset);
#pragma unroll
      for (int i = 0; i < kItems; ++i) Get<k>(rows[i]) = piece[i];
    });
    return rows;
  }

  // Copies the first `count` rows, rounded up to 16, to the place `to`: a multiple of 16 past them.
  WARPMILL_DEVICE void Raise(int count, int to) const {
    StaticFor<kParts>([&]<int k>(Constant<k>) {
      const auto* from = reinterpret_cast<const uint4*>(Part<k>());
      auto* copy = reinterpret_cast<uint4*>(Part<k>() + to);
#pragma unroll 1
      for (int i = Lane(); i < CeilDiv<int>(count * sizeof(*Part<k>()), 16); i += kWarpSize)
        copy[i] = from[i];
    });
  }

 private:
  template <int k>
  WARPMILL_DEVICE static constexpr u32 BytesBefore() {
    if constexpr (k == 0) return 0;
    else return BytesBefore<k - 1>() + kRows * sizeof(TupleElement<k - 1, Row>);
  }

  u8* memory_;
};

}  // namespace warpmill::kernels
