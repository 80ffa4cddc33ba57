#pragma once

#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
#include "kernels/device/rows.cuh"

namespace warpmill::kernels {

// What a row does to the element of the output that its first part names.
namespace updates {

struct Count {
  template <class Row>
  WARPMILL_DEVICE static void Apply(void* output, i64 at, const Row& /*row*/, i64 /*index*/) {
    // Neighbours often name the same element, and its atomics run one after another.
    const u32 peers = __match_any_sync(__activemask(), at);
    if (Lane() == __ffs(int(peers)) - 1) AtomicAdd(static_cast<u64*>(output) + at, __popc(peers));
  }
};

struct Latest {
  template <class Row>
  WARPMILL_DEVICE static void Apply(void* output, i64 at, const Row& /*row*/, i64 index) {
    AtomicMax(static_cast<u64*>(output) + at, index + 1);
  }
};

struct Store {
  template <class Row>
  WARPMILL_DEVICE static void Apply(void* output, i64 at, const Row& row, i64 /*index*/) {
    static_cast<TupleElement<1, Row>*>(output)[at] = Get<1>(row);
  }
};

}  // namespace updates

template <TilePolicy kPolicy, class Update, class SourceType>
WARPMILL_DEVICE void DeviceScatter(const SourceType& source, const ScatterArgs& args) {
  ForEachRow<kPolicy>(source, args.length, [&](const auto& row, i64 index) {
    if (u64(row.first) < u64(args.size)) Update::Apply(args.output, row.first, row, index);
  });
}

}  // namespace warpmill::kernels
