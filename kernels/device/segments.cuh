// Reduces each segment of the rows, in two kernels.
//
// The rows and the ends of the segments, merged in their order, are cut into chunks of one size,
// and a warp takes each. So the work is even whatever the segments' lengths are, and depends only
// on indices. The second kernel joins the pieces of the segments that span chunks.
#pragma once

#include "kernels/device/arguments.h"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/reduce.cuh"
#include "kernels/warp/search.cuh"

namespace warpmill::kernels {

template <TilePolicy kPolicy, class... Folds>
class SegmentsKernel {
  using Fold = folds::Each<Folds...>;
  using State = typename Fold::State;
  static_assert(Fold::kCommutative);
  static constexpr int kInFlight = 2 * kPolicy.batch;

  // What a chunk leaves for the second kernel.
  struct Pieces {
    State first;  // Of the segment `closed`, which began in an earlier chunk and ends in this one.
    State last;   // Of the segment that is open at the chunk's end.
    i64 closed;   // -1 for none.
  };

  // A place in the merged order.
  struct Cut {
    i64 segment;
    i64 row;
  };

 public:
  template <class SourceType>
  WARPMILL_DEVICE static void FoldChunks(const SourceType& source, const SegmentArgs& args) {
    const i64 chunk = OwnChunk();
    if (chunk >= args.Chunks()) return;
    const Cut from = CutAt(args, chunk * args.chunk);
    Cut to = CutAt(args, Min((chunk + 1) * args.chunk, args.length + args.segments));
    // Wrong offsets must not make a chunk longer.
    to = {Clamp(to.segment, from.segment, from.segment + args.chunk),
          Clamp(to.row, from.row, from.row + args.chunk)};

    Pieces& pieces = static_cast<Pieces*>(args.pieces)[chunk];
    const bool closes =
        from.segment < to.segment && args.offsets[from.segment] + from.segment < chunk * args.chunk;
    if (Lane() == 0) pieces.closed = closes ? from.segment : -1;
    FoldSegments(source, args, from, to, [&](i64 segment, const State& state) {
      if (segment == to.segment) pieces.last = state;
      else if (closes && segment == from.segment) pieces.first = state;
      else Store(args, segment, state);
    });
  }

  WARPMILL_DEVICE static void JoinPieces(const SegmentArgs& args) {
    const i64 chunk = OwnChunk();
    const auto* pieces = static_cast<const Pieces*>(args.pieces);
    if (chunk >= args.Chunks() || pieces[chunk].closed < 0) return;
    const i64 segment = pieces[chunk].closed;
    const i64 began = Clamp<i64>((args.offsets[segment] + segment) / args.chunk, 0, chunk);
    State state = Fold::Identity();
#pragma unroll 4
    for (i64 earlier = began + Lane(); earlier < chunk; earlier += kWarpSize) {
      state = Fold::Combine(state, pieces[earlier].last);
    }
    state = WarpReduce<Fold>(state);
    if (Lane() == 0) Store(args, segment, Fold::Combine(state, pieces[chunk].first));
  }

 private:
  WARPMILL_DEVICE static i64 OwnChunk() {
    return i64{blockIdx.x} * (kPolicy.threads / kWarpSize) + Warp();
  }

  WARPMILL_DEVICE static Cut CutAt(const SegmentArgs& args, i64 place) {
    const i64 ended =
        WarpPartitionPoint(args.segments, [&](i64 s) { return args.offsets[s + 1] < place - s; });
    return {ended, Clamp<i64>(place - ended, 0, args.length)};
  }

  // A group of lanes, as large as suits the mean length, folds each segment's part of the chunk,
  // and the whole warp any part that is far longer. One lane calls done(segment, state) for each.
  template <class SourceType, class Done>
  WARPMILL_DEVICE static void FoldSegments(const SourceType& source, const SegmentArgs& args,
                                           Cut from, Cut to, Done done) {
    const int rows = int(to.row - from.row);
    const int count = int(Min(to.segment + 1, args.segments) - from.segment);
    const u32 wanted = u32(rows) / u32(Max(count, 1) * kInFlight);
    const int log_group = Min(32 - LeadingZeros(wanted), 5);
    const int group = 1 << log_group;
    const int member = Lane() % group;

    for (int first = 0; first < count; first += kWarpSize >> log_group) {
      const int own = first + (Lane() >> log_group);
      const auto clipped = [&](int at) {
        return own < count
                   ? int(Clamp<i64>(args.offsets[from.segment + at], from.row, to.row) - from.row)
                   : 0;
      };
      const int begin = clipped(own);
      const int end = clipped(own + 1);
      const bool is_long = end - begin > 2 * kInFlight * group;
      State state = FoldStrided(source, from.row, begin + member, is_long ? 0 : end, group);
      for (int distance = 1; distance < group; distance *= 2) {
        state = Fold::Combine(state, ShuffleXor(state, distance));
      }
      for (u32 longs = __ballot_sync(kAllLanes, is_long && member == 0); longs != 0;
           longs &= longs - 1) {
        const int lane = __ffs(int(longs)) - 1;
        const State whole =
            FoldTogether(source, from.row + Shuffle(begin, lane), from.row + Shuffle(end, lane));
        if (Lane() == lane) state = whole;
      }
      if (member == 0 && own < count) done(from.segment + own, state);
    }
  }

  // One lane folds every `stride`-th row from `base + begin` on.
  template <class SourceType>
  WARPMILL_DEVICE static State FoldStrided(const SourceType& source, i64 base, int begin, int end,
                                           int stride) {
    State state = Fold::Identity();
#pragma unroll 1
    for (int at = begin; at < end; at += kInFlight * stride) {
      Array<RowOf<SourceType>, kInFlight> rows{};
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (at + i * stride < end) rows[i] = source[base + at + i * stride];
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (at + i * stride < end)
          state = Fold::Append(state, Fold::Lift(rows[i], base + at + i * stride));
      }
    }
    return state;
  }

  // The warp folds some rows, in vectors from the first index that can start one.
  template <class SourceType>
  WARPMILL_DEVICE static State FoldTogether(const SourceType& source, i64 begin, i64 end) {
    const i64 aligned = Min(RoundUp<i64>(begin, kPolicy.items), end);
    State state = Fold::Identity();
    if (const i64 index = begin + Lane(); index < aligned) state = Fold::Lift(source[index], index);
#pragma unroll 1
    for (i64 first = aligned; first < end; first += kPolicy.WarpSize()) {
      WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
          source, first, end, [&](int offset, const auto& rows, int valid) {
#pragma unroll
            for (int i = 0; i < kPolicy.items; ++i) {
              if (i < valid) state = Fold::Append(state, Fold::Lift(rows[i], first + offset + i));
            }
          });
    }
    return WarpReduce<Fold>(state);
  }

  WARPMILL_DEVICE static void Store(const SegmentArgs& args, i64 segment, const State& state) {
    args.outputs.StoreEach<Folds...>(segment, Fold::Combine(Fold::Empty(), state));
  }
};

template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceSegments(const SourceType& source, const SegmentArgs& args) {
  SegmentsKernel<kPolicy, Folds...>::FoldChunks(source, args);
}

template <TilePolicy kPolicy, class... Folds>
WARPMILL_DEVICE void DeviceJoinSegments(const SegmentArgs& args) {
  SegmentsKernel<kPolicy, Folds...>::JoinPieces(args);
}

}  // namespace warpmill::kernels
