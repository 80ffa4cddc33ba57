// Reduces each segment of the rows, and checks the offsets on the way.
//
// The rows and the ends of the segments, merged in their order, are cut into chunks of one size,
// and a warp takes each. So the work is even whatever the segments' lengths are, and depends only
// on indices. A cut moves back to the start of a short segment. The pieces of a long one are joined
// by the last warp to bring its own.
#pragma once

#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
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

  struct Pieces {
    State first;  // Of the segment that began in an earlier chunk and ends in this one.
    State last;   // Of the segment that is open at the chunk's end.
  };

  // A place in the merged order.
  struct Cut {
    i64 segment;
    i64 row;
    bool inside;  // Whether some of the segment's rows lie before it.
  };

 public:
  template <class SourceType>
  WARPMILL_DEVICE static void Run(const SourceType& source, const SegmentArgs& args) {
    const i64 chunk = i64{blockIdx.x} * (kPolicy.threads / kWarpSize) + Warp();
    if (chunk >= args.chunks) return;
    if (args.offsets.faults != nullptr) Check(args, chunk);
    const Cut from = CutAt(args, chunk);
    Cut to = CutAt(args, chunk + 1);
    // Wrong offsets must not make a chunk longer.
    const int longest = (1 << args.chunk_bits) + args.longest_uncut;
    to.segment = Clamp(to.segment, from.segment, from.segment + longest);
    to.row = Clamp(to.row, from.row, from.row + longest);
    to.inside &= to.segment < args.offsets.segments;

    Pieces& pieces = static_cast<Pieces*>(args.pieces)[chunk];
    const bool closes = from.inside && from.segment < to.segment;
    FoldSegments(source, args, from, to, [&](i64 segment, const State& state) {
      if (segment == to.segment) pieces.last = state;
      else if (closes && segment == from.segment) pieces.first = state;
      else Store(args, segment, state);
    });
    __syncwarp();
    const bool brings = Lane() == 0 ? closes : Lane() == 1 && to.inside;
    Arrive(args, brings, Lane() == 0 ? from.segment : to.segment);
  }

 private:
  WARPMILL_DEVICE static void Check(const SegmentArgs& args, i64 chunk) {
    const i64 first = chunk * args.checked_each;
    const int count = int(Clamp<i64>(args.offsets.segments + 1 - first, 0, args.checked_each));
    u32 broken = 0;
#pragma unroll 4
    for (int i = Lane(); i < count; i += kWarpSize) broken |= args.offsets.BrokenBy(first + i);
    args.offsets.Report(broken);
  }

  // Where a chunk begins.
  WARPMILL_DEVICE static Cut CutAt(const SegmentArgs& args, i64 chunk) {
    const Offsets& offsets = args.offsets;
    if (chunk == args.chunks) return {offsets.segments, offsets.length, false};
    const i64 place = chunk << args.chunk_bits;
    const i64 segment = WarpPartitionPointNear(i64(double(place) * args.density), offsets.segments,
                                               [&](i64 s) { return offsets[s + 1] < place - s; });
    const auto in_range = [&](i64 row) { return Clamp<i64>(row, 0, offsets.length); };
    const i64 begin = in_range(offsets[segment]);
    const i64 end = in_range(offsets[Min(segment + 1, offsets.segments)]);
    const i64 row = end - begin > args.longest_uncut ? in_range(place - segment) : begin;
    return {segment, row, row > begin};
  }

  // Each lane that `brings` a piece of a segment counts it, and the warp joins any that are
  // complete.
  WARPMILL_DEVICE static void Arrive(const SegmentArgs& args, bool brings, i64 segment) {
    i64 first = 0;
    i64 last = 0;
    bool completes = false;
    if (brings) {
      const auto chunk_at = [&](i64 s) {
        const i64 place = Clamp<i64>(args.offsets[s], 0, args.offsets.length) + segment;
        return place >> args.chunk_bits;
      };
      last = chunk_at(segment + 1);
      first = Min(chunk_at(segment), last);
      completes = ArrivesLast(&args.arrivals[last], u32(last - first) + 1);
    }
    for (u32 lanes = __ballot_sync(kAllLanes, completes); lanes != 0; lanes &= lanes - 1) {
      const int lane = __ffs(int(lanes)) - 1;
      Join(args, Shuffle(segment, lane), Shuffle(first, lane), Shuffle(last, lane));
    }
  }

  WARPMILL_DEVICE static void Join(const SegmentArgs& args, i64 segment, i64 first, i64 last) {
    __syncwarp();
    const auto* pieces = static_cast<const Pieces*>(args.pieces);
    State state = Lane() == 0 ? pieces[last].first : Fold::Identity();
#pragma unroll 8
    for (i64 chunk = first + Lane(); chunk < last; chunk += kWarpSize) {
      state = Fold::Combine(state, pieces[chunk].last);
    }
    state = WarpReduce<Fold>(state);
    if (Lane() == 0) Store(args, segment, state);
  }

  // A group of lanes, as large as suits the mean length, folds each segment's part of the chunk,
  // and the whole warp any part that is far longer. One lane calls done(segment, state) for each.
  template <class SourceType, class Done>
  WARPMILL_DEVICE static void FoldSegments(const SourceType& source, const SegmentArgs& args,
                                           Cut from, Cut to, Done done) {
    const int rows = int(to.row - from.row);
    const int count = int(to.segment - from.segment) + to.inside;
    const u32 wanted = u32(Max(rows - 1, 0)) / u32(Max(count, 1) * kInFlight);
    const int log_group = Min(32 - LeadingZeros(wanted), 5);
    const int group = 1 << log_group;
    const int member = Lane() % group;
    int unfolded = rows;  // Long parts can use this up only if wrong offsets make them overlap.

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
        const int length = Shuffle(end - begin, lane);
        unfolded -= length;
        if (unfolded < 0) return;
        const i64 start = from.row + Shuffle(begin, lane);
        const State whole = FoldTogether(source, start, start + length);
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
  SegmentsKernel<kPolicy, Folds...>::Run(source, args);
}

}  // namespace warpmill::kernels
