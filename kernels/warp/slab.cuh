#pragma once

#include "kernels/core/containers.h"
#include "kernels/warp/lanes.cuh"

namespace warpmill::kernels {

// One warp's room for kRows rows in shared memory, with an array for each part of a row. The slabs
// of a block's kWarps warps lie together.
template <class Row, int kRows, int kWarps>
class Slab {
 public:
  WARPMILL_DEVICE explicit Slab(void* memory) : memory_(static_cast<u8*>(memory)) {}

  template <int k>
  WARPMILL_DEVICE TupleElement<k, Row>* Part() const {
    int bytes_before = 0;
    StaticFor<k>([&]<int j>(Constant<j>) { bytes_before += sizeof(TupleElement<j, Row>); });
    return reinterpret_cast<TupleElement<k, Row>*>(memory_ + bytes_before * kRows * kWarps) +
           Warp() * kRows;
  }

  // In these, `offset` is a multiple of kItems.
  template <int kItems, class RowAt>
  WARPMILL_DEVICE void Write(int offset, RowAt row_at) const {
    StaticFor<Row::kSize>([&]<int k>(Constant<k>) {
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
    StaticFor<Row::kSize>([&]<int k>(Constant<k>) {
      const auto piece =
          *reinterpret_cast<Vector<TupleElement<k, Row>, kItems>*>(Part<k>() + offset);
#pragma unroll
      for (int i = 0; i < kItems; ++i) Get<k>(rows[i]) = piece[i];
    });
    return rows;
  }

 private:
  u8* memory_;
};

}  // namespace warpmill::kernels
