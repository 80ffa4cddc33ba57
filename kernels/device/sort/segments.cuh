// The first level of a segmented sort. A segment that is not tiny is listed as a bucket would be.
#pragma once

#include "kernels/device/sort/work.cuh"
#include "kernels/warp/reduce.cuh"
#include "kernels/warp/sort.cuh"

namespace warpmill::kernels {

// A code that remembers where it came from, so that equal ones keep their order.
struct RankedCode {
  u64 code;
  u32 origin;

  WARPMILL_INLINE bool operator<(const RankedCode& other) const {
    return (code < other.code) | ((code == other.code) & (origin < other.origin));
  }
};

// Sorts tiny segments in registers, each with as many lanes as its length needs. Keys go in and out
// through shared memory, so that neighbouring lanes touch neighbouring keys.
template <SortShape kShape>
class TinySorter {
  using Types = SortTypes<kShape>;
  using Key = typename Types::Key;
  using Item = Conditional<!kShape.stable(), Key, Conditional<sizeof(Key) == 4, u64, RankedCode>>;
  static constexpr int kItems = TinySegments::kItems;
  static constexpr int kPlaces = TinySegments::kLongest;

 public:
  struct Storage {
    Key codes[kPlaces + kPlaces / kWarpSize];  // Padded against bank conflicts.
    i64 begins[kWarpSize];
    int counts[kWarpSize];
  };

  // Each lane brings a segment. Those of about one length share a round.
  WARPMILL_DEVICE static void Sort(const SortArgs& args, Storage& storage, i64 begin, int count) {
    while (true) {
      const u32 longest = WarpReduce<folds::Max<u32>>(count);
      if (longest == 0) return;
      const int log_group = 32 - LeadingZeros((longest - 1) / kItems);
      const int groups = kWarpSize >> log_group;
      const u32 left = __ballot_sync(kAllLanes, count > 0);
      const u32 fitting =
          __ballot_sync(kAllLanes, 2 * count > (log_group > 0 ? kItems << log_group : 0));
      const u32 chosen = __popc(left) <= groups ? left : fitting;
      const int group = __popc(chosen & EarlierLanes());

      if (Lane() >= __popc(chosen)) storage.counts[Lane()] = 0;
      if ((chosen >> Lane() & 1) != 0 && group < groups) {
        storage.begins[group] = begin;
        storage.counts[group] = count;
        count = 0;
      }
      __syncwarp();
      Round(args, storage, log_group);
      __syncwarp();
    }
  }

 private:
  WARPMILL_DEVICE static Key& At(Storage& storage, int place) {
    return storage.codes[place + place / kWarpSize];
  }

  WARPMILL_DEVICE static void Round(const SortArgs& args, Storage& storage, int log_group) {
    const typename Types::Order order(args.order);
    const Key* from = static_cast<const Key*>(args.from.keys);
    const int log_places = log_group + 3;
    static_assert(kItems == 1 << 3);
    // Calls visit(j, place, begin, rank, live) for this lane's j-th place: where its segment
    // begins, its rank there, and whether the segment is that long.
    const auto for_each_place = [&](auto visit) {
#pragma unroll
      for (int j = 0; j < kItems; ++j) {
        const int place = j * kWarpSize + Lane();
        const int group = place >> log_places;
        const int rank = place - (group << log_places);
        visit(j, place, storage.begins[group], rank, rank < storage.counts[group]);
      }
    };

    Array<Key, kItems> keys;
    for_each_place([&](int j, int /*place*/, i64 begin, int rank, bool live) {
      keys[j] = live ? from[begin + rank] : order.Decode(Highest<Key>());
    });
#pragma unroll
    for (int j = 0; j < kItems; ++j)
      At(storage, j * kWarpSize + Lane()) = Types::Code(order, keys[j]);
    __syncwarp();

    Array<Item, kItems> items;
    const int first = Lane() * kItems;
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      items[i] = ItemOf(At(storage, first + i), (first + i) & ((1 << log_places) - 1));
    WarpGroupSort(items, 1 << log_group);
#pragma unroll
    for (int i = 0; i < kItems; ++i) At(storage, first + i) = ResultOf(items[i]);
    __syncwarp();

    for_each_place([&](int /*j*/, int place, i64 begin, int rank, bool live) {
      if (!live) return;
      Key* to = static_cast<Key*>(args.to.keys) + begin + rank;
      if constexpr (kShape.stable()) {
        using Value = typename Types::FinalValue;
        const i64 origin = begin + i64(At(storage, place));
        *to = from[origin];
        static_cast<Value*>(args.to.values)[begin + rank] =
            kShape.indices ? Value(origin) : static_cast<const Value*>(args.from.values)[origin];
      } else {
        *to = order.Decode(At(storage, place));
      }
    });
  }

  WARPMILL_DEVICE static Item ItemOf(Key code, u32 rank) {
    if constexpr (!kShape.stable()) return code;
    else if constexpr (sizeof(Key) == 4) return u64{code} << 32 | rank;
    else return {code, rank};
  }

  // The code of a key that is alone, or else the rank that it came from.
  WARPMILL_DEVICE static Key ResultOf(Item item) {
    if constexpr (kSame<Item, RankedCode>) return item.origin;
    else return Key(item);
  }
};

// Checks the offsets of a segment, which may be just past the last. Wrong ones give no keys.
WARPMILL_DEVICE SortRange CheckedSegment(const SortArgs& args, i64 segment) {
  const Offsets& offsets = args.offsets;
  const i64 next = Min(segment + 1, offsets.segments);
  const i64 begin = offsets[segment];
  const i64 end = offsets[next];
  if (offsets.faults != nullptr) {
    const u32 broken = offsets.BrokenBy(next) | (segment == 0 ? offsets.BrokenBy(0) : 0);
    offsets.Report(broken);
    if (broken != 0) args.tables.tally->wrong_offsets = true;
  }
  if (begin < 0 || end < begin || end > offsets.length) return {};
  return {begin, end - begin};
}

// A warp for each `segments_each` segments, and at least one.
template <SortShape kShape>
WARPMILL_DEVICE void SortTinySegments(const SortArgs& args) {
  constexpr int kWarps = kSortSegmentThreads / kWarpSize;
  __shared__ typename TinySorter<kShape>::Storage storage[kWarps];
  // Wrong offsets can name the same keys over and over. A grid that is long enough for that to take
  // seconds gives up.
  constexpr u32 kUnwatchedBlocks = 1 << 16;
  const volatile bool& wrong = args.tables.tally->wrong_offsets;
  if (blockIdx.x >= kUnwatchedBlocks && __any_sync(kAllLanes, wrong)) return;
  const i64 segment = (i64{blockIdx.x} * kWarps + Warp()) * args.segments_each + Lane();
  SortRange range{};
  if (Lane() < args.segments_each && segment <= args.offsets.segments) {
    range = CheckedSegment(args, segment);
  }
  if (range.count > TinySegments::kLongest && args.listed != nullptr) *args.listed = true;
  if (range.count > args.small_capacity) {
    ListUnsorted(args, range);
  } else if (range.count > TinySegments::kLongest) {
    args.tables.small_finishes.Put(atomicAdd(&args.tables.tally->small_finishes, 1), range);
  }
  TinySorter<kShape>::Sort(args, storage[Warp()], range.begin,
                           range.count > TinySegments::kLongest ? 0 : int(range.count));
}

// One thread hands the level's tally to the host. A template, as the host spells every kernel so.
template <class = void>
WARPMILL_DEVICE void SortReport(const SortArgs& args) {
  *args.report = *args.tables.tally;
}

}  // namespace warpmill::kernels
