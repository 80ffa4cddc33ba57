#pragma once

#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
#include "kernels/device/rows.cuh"

namespace warpmill::kernels {

// What a row does to the element of the output that its first part names.
namespace updates {

// Atomics on one element run one after another, and neighbouring rows often name the same. So the
// lanes pool theirs, and a thread holds its count back until it meets another element.
class Count {
 public:
  WARPMILL_DEVICE ~Count() { Flush(); }

  template <class Row>
  WARPMILL_DEVICE void Apply(void* output, i64 at, const Row& /*row*/, i64 /*index*/) {
    const u32 peers = __match_any_sync(__activemask(), at);
    if (Lane() != __ffs(int(peers)) - 1) return;
    u64* const element = static_cast<u64*>(output) + at;
    if (element != element_) Flush();
    element_ = element;
    count_ += __popc(peers);
  }

 private:
  WARPMILL_DEVICE void Flush() {
    if (count_ != 0) AtomicAdd(element_, count_);
    count_ = 0;
  }

  u64* element_ = nullptr;
  u32 count_ = 0;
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
  Update update;
  ForEachRow<kPolicy>(source, args.length, [&](const auto& row, i64 index) {
    if (u64(row.first) < u64(args.size)) update.Apply(args.output, row.first, row, index);
  });
}

}  // namespace warpmill::kernels
