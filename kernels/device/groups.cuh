// Reduces the rows of each key, on chip, if there are few keys. The last part of a row is its key.
//
// A pass folds the rows whose keys are known, and learns the others. The host repeats it, first
// over a sample, until it has learnt nothing or too much. The order of all additions then depends
// only on the rows' indices and the number of keys.
#pragma once

#include "kernels/block/dynamic_shared.cuh"
#include "kernels/device/arguments.h"
#include "kernels/device/atomics.cuh"
#include "kernels/device/last_block.cuh"
#include "kernels/tuning/tiles.h"
#include "kernels/warp/load.cuh"
#include "kernels/warp/reduce.cuh"

namespace warpmill::kernels {

// The seed is odd, and random, so that no keys can be chosen to collide.
template <int kBits>
WARPMILL_DEVICE u32 SlotOf(u64 key, u64 seed) {
  const u64 mixed = key * seed;
  return u32((mixed ^ mixed >> 32) * kGoldenRatio >> (64 - kBits));
}

// Any thread may call this. False once the set has passed its limit.
__device__ __noinline__ inline bool Learn(KeySet& set, u32 limit, u64 seed, u64 key) {
  const volatile KeySet& now = set;
  const u64 mark = key != 0 ? key : 1;
  u32 slot = key != 0 ? SlotOf<KeySet::kSlotBits>(key, seed) : KeySet::kSlots;
  for (; now.slots[slot] != mark; slot = (slot + 1) % KeySet::kSlots) {
    if (now.count > limit) return false;
    if (now.slots[slot] != 0 && now.slots[slot] != mark) continue;
    const u64 found = AtomicCas(&set.slots[slot], 0, mark);
    if (found == mark) break;
    if (found != 0) continue;
    if (const u32 place = atomicAdd(&set.count, 1); place < limit) set.keys[place] = key;
    break;
  }
  return true;
}

// The known keys in shared memory, numbered as in the set.
class KeyTable {
  static constexpr int kSlots = 1 << GroupArgs::kSlotBits;

 public:
  static constexpr u32 kUnknown = 0xffff;

  // A barrier.
  WARPMILL_DEVICE explicit KeyTable(const GroupArgs& args)
      : seed_(args.seed),
        numbers_(DynamicShared<u16>()),
        keys_(reinterpret_cast<u64*>(numbers_ + kSlots)) {
    for (u32 slot = threadIdx.x; slot < kSlots; slot += blockDim.x) numbers_[slot] = kUnknown;
    __syncthreads();
    for (u32 number = threadIdx.x; number < args.groups; number += blockDim.x) {
      keys_[number] = args.set->keys[number];
      u32 slot = SlotOf<GroupArgs::kSlotBits>(keys_[number], seed_);
      while (atomicCAS(&numbers_[slot], u16(kUnknown), u16(number)) != kUnknown) {
        slot = (slot + 1) % kSlots;
      }
    }
    __syncthreads();
  }

  WARPMILL_DEVICE u32 Find(u64 key) const {
    u32 slot = SlotOf<GroupArgs::kSlotBits>(key, seed_);
    while (numbers_[slot] != kUnknown && keys_[numbers_[slot]] != key) slot = (slot + 1) % kSlots;
    return numbers_[slot];
  }

  // The shared memory that follows it.
  WARPMILL_DEVICE void* end(const GroupArgs& args) const { return keys_ + args.groups; }

 private:
  u64 seed_;
  u16* numbers_;
  u64* keys_;
};

// Each warp has `replicas` states for each group, one for each lane of as many as update them at a
// time. That takes the same time on any keys, needs no atomics, and serves every fold.
template <TilePolicy kPolicy, class... Folds, class SourceType>
WARPMILL_DEVICE void DeviceGroups(const SourceType& source, const GroupArgs& args) {
  using Fold = folds::Each<Folds...>;
  using State = typename Fold::State;
  constexpr int kWarps = kPolicy.threads / kWarpSize;
  static_assert(Fold::kCommutative);
  const KeyTable table(args);
  auto* states = static_cast<State*>(table.end(args));
  const u32 per_warp = args.groups * args.replicas;
  State* own = states + Warp() * per_warp;
  for (u32 i = Lane(); i < per_warp; i += kWarpSize) own[i] = Fold::Identity();
  own += Lane() & (args.replicas - 1);
  const u32 own_turn = Lane() & -args.replicas;
  __syncwarp();

  bool useful = true;
  const i64 stride = gridDim.x * args.step * kPolicy.TileSize();
  for (i64 first = blockIdx.x * args.step * kPolicy.TileSize() + Warp() * kPolicy.WarpSize();
       first < args.length && __all_sync(kAllLanes, useful); first += stride) {
    WarpLoad<kPolicy.items, kPolicy.lines, kPolicy.batch>(
        source, first, args.length, [&](int offset, const auto& rows, int valid) {
          Array<u32, kPolicy.items> groups;
#pragma unroll
          for (int i = 0; i < kPolicy.items; ++i) {
            const u64 key = Get<sizeof...(Folds)>(rows[i]);
            groups[i] = i < valid ? table.Find(key) : KeyTable::kUnknown;
            if (i < valid && groups[i] == KeyTable::kUnknown && useful) {
              useful = Learn(*args.set, args.limit, args.seed, key);
            }
          }
#pragma unroll 1
          for (u32 turn = 0; turn < kWarpSize; turn += args.replicas) {
#pragma unroll
            for (int i = 0; i < kPolicy.items; ++i) {
              if (turn != own_turn || groups[i] == KeyTable::kUnknown) continue;
              State& state = own[groups[i] * args.replicas];
              state = Fold::Combine(state, Fold::Lift(rows[i], first + offset + i));
            }
            __syncwarp();
          }
        });
  }
  __syncthreads();

  for (u32 group = Warp(); group < args.groups; group += kWarps) {
    State state = Fold::Identity();
    for (u32 copy = Lane(); copy < kWarps * args.replicas; copy += kWarpSize) {
      const u32 warp = copy / args.replicas;
      state =
          Fold::Combine(state, states[(warp * args.groups + group - warp) * args.replicas + copy]);
    }
    state = WarpReduce<Fold>(state);
    if (Lane() == 0) static_cast<State*>(args.partials)[group * gridDim.x + blockIdx.x] = state;
  }
  if (IsLastBlock(args.ticket) && threadIdx.x == 0) *args.report = __ldcg(&args.set->count);
}

// A warp for each group joins the blocks' states, and stores the results, and then the key, at
// the rank of that key.
template <class... Folds>
WARPMILL_DEVICE void DeviceJoinGroups(const GroupArgs& args) {
  using Fold = folds::Each<Folds...>;
  using State = typename Fold::State;
  const u32 group = blockIdx.x;
  const u64 key = args.set->keys[group];
  u32 rank = 0;
  for (u32 other = Lane(); other < args.groups; other += kWarpSize)
    rank += args.set->keys[other] < key;
  rank = WarpReduce<folds::Sum<u32>>(rank);

  State state = Fold::Identity();
  for (u32 block = Lane(); block < args.blocks; block += kWarpSize) {
    state =
        Fold::Combine(state, static_cast<const State*>(args.partials)[group * args.blocks + block]);
  }
  state = WarpReduce<Fold>(state);
  if (Lane() != 0) return;
  args.outputs.StoreEach<Folds...>(rank, Fold::Combine(Fold::Empty(), state));
  args.outputs.Store(OutputList::SlotOf<sizeof...(Folds), Folds...>(), rank, key);
  if (group == 0) *args.count = args.groups;
}

}  // namespace warpmill::kernels
