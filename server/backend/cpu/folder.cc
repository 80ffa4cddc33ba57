#include "server/backend/cpu/folder.h"

#include <cstring>

#include "absl/log/log.h"
#include "kernels/core/folds.h"
#include "server/backend/cpu/elements.h"

namespace warpmill::backend::cpu {
namespace {

namespace folds = kernels::folds;

// Of all lanes together: a few vectors, to hide the latency of each.
constexpr int kLaneBytes = 128;

// Combines the first kCount lanes, one half with the other, so that this too takes vectors.
template <class T, int kCount, class Combine>
WARPMILL_INLINE T CombineHalves(Stored<T>* lanes, Combine combine) {
  if constexpr (kCount == 1) {
    return T(lanes[0]);
  } else {
    constexpr int kHalf = kCount / 2;
    for (int i = 0; i < kHalf; ++i) lanes[i] = combine(T(lanes[i]), T(lanes[i + kHalf]));
    return CombineHalves<T, kHalf>(lanes, combine);
  }
}

// Combines `lift` of each index below `length`, in a fixed order that is not theirs.
// Independent lanes let the compiler use vectors without reordering anything itself.
template <class T, class Lift, class Combine>
WARPMILL_INLINE T CombineInLanes(T identity, int length, Lift lift, Combine combine) {
  constexpr int kLanes = kLaneBytes / sizeof(T);
  Stored<T> lanes[kLanes];
  for (Stored<T>& lane : lanes) lane = identity;
  int i = 0;
  for (; i + kLanes <= length; i += kLanes) {
    // Unrolled first, the lanes would become scalars that the vectoriser may not put back together.
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = combine(T(lanes[lane]), lift(i + lane));
  }
  T total = CombineHalves<T, kLanes>(lanes, combine);
  for (; i < length; ++i) total = combine(total, lift(i));
  return total;
}

template <class Fold, class T>
  requires Fold::kCommutative
WARPMILL_VECTORISED typename Fold::State ReduceChunk(Fold /*fold*/, typename Fold::State state,
                                                     const T* elements, Stretch chunk) {
  const auto length = static_cast<int>(chunk.length);
  const auto lift = [&](int i) { return Fold::Lift(Load<T>(elements, i), chunk.begin + i); };
  const auto combine = [](auto a, auto b) { return Fold::Combine(a, b); };
  return Fold::Append(state, CombineInLanes(Fold::Identity(), length, lift, combine));
}

// Whether `test` holds for any of `count` indices from `first` on. With no early exit, and a mask
// as wide as the T that is tested, it takes vectors.
template <class T, class Test>
WARPMILL_INLINE bool HoldsForAny(int first, int count, Test test) {
  using Mask = kernels::BitsOf<T>;
  Mask any = 0;
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) any |= test(first + i) ? Mask(-1) : Mask{0};
  return any != 0;
}

// The first index below `length` for which `test` holds, or else `length`.
template <class T, class Test>
WARPMILL_INLINE int FirstWhere(int length, Test test) {
  constexpr int kLanes = kLaneBytes / sizeof(T);
  int i = 0;
  while (i + kLanes <= length && !HoldsForAny<T>(i, kLanes, test)) i += kLanes;
  while (i < length && !test(i)) ++i;
  return i;
}

// A new extreme soon becomes rare, and testing for one is cheaper than finding it. Only if there is
// one are its value and then its place looked for.
template <class T, bool kHighest, bool kSkipNan>
WARPMILL_VECTORISED folds::Found<T> ReduceChunk(folds::ArgExtreme<T, kHighest, kSkipNan> fold,
                                                folds::Found<T> state, const T* elements,
                                                Stretch chunk) {
  using Wide = decltype(kernels::Widen(T{}));
  const auto length = static_cast<int>(chunk.length);
  const kernels::functions::Beats<kHighest, kSkipNan> beats;
  const auto wide = [&](int i) { return kernels::Widen(Load<T>(elements, i)); };
  const Wide holder = kernels::Widen(state.element);
  const auto challenges = [&](int i) { return beats(wide(i), holder); };
  if (state.index >= 0 && !HoldsForAny<Wide>(0, length, challenges)) return state;

  const auto better = [&](Wide a, Wide b) { return beats(b, a) ? b : a; };
  const Wide best = CombineInLanes(kernels::Widen(fold.Identity().element), length, wide, better);
  const int place = FirstWhere<Wide>(length, [&](int i) { return !beats(best, wide(i)); });
  if (place == length) return state;  // There are no elements, or a client is rewriting them.
  return fold.Append(state, fold.Lift(Load<T>(elements, place), chunk.begin + place));
}

// Of equal floats the first is the answer, as its zero or NaN may differ from theirs.
template <kernels::Float T, bool kHighest>
T ReduceChunk(folds::Extreme<T, kHighest> /*fold*/, T state, const T* elements, Stretch chunk) {
  return ReduceChunk(folds::ArgExtreme<T, kHighest, false>{}, {0, state}, elements, chunk).element;
}

// The type of a fold's elements, from that of its result.
template <class T>
T ElementOf(T result);
template <class T>
T ElementOf(folds::Found<T> result);

template <class Fold>
class TypedFolder final : public Folder {
 public:
  State Identity() const override { return Pack(Fold::Identity()); }
  State Empty() const override { return Pack(Fold::Empty()); }
  State Append(State earlier, State later) const override {
    return Pack(Fold::Append(Unpack(earlier), Unpack(later)));
  }

  State Reduce(State state, const void* elements, Stretch chunk) const override {
    return Pack(ReduceChunk(Fold{}, Unpack(state), static_cast<const T*>(elements), chunk));
  }

  void ReduceRuns(const void* elements, int64_t first, std::span<const Place> heads,
                  std::span<void* const> outputs) const override {
    // Shorter runs do not repay setting up the lanes.
    constexpr int kLongRun = 128;
    for (int run = 0; run + 1 < std::ssize(heads); ++run) {
      const int begin = heads[run];
      const int end = heads[run + 1];
      Typed state = Fold::Empty();
      if (end - begin >= kLongRun) {
        state = ReduceChunk(Fold{}, state, static_cast<const T*>(elements) + begin,
                            {first + begin, end - begin});
      } else {
        for (int i = begin; i < end; ++i) {
          state = Fold::Append(state, Fold::Lift(Load<T>(elements, i), first + i));
        }
      }
      Write(state, outputs, run);
    }
  }

  void ReduceGroups(const void* elements, Stretch chunk, const uint16_t* groups,
                    State* states) const override {
    for (int i = 0; i < chunk.length; ++i) {
      State& state = states[groups[i]];
      state = Pack(Fold::Append(Unpack(state), Fold::Lift(Load<T>(elements, i), chunk.begin + i)));
    }
  }

  State Scan(State start, const void* elements, int length, bool exclusive,
             const Restarts& restarts, void* out) const override {
    if constexpr (folds::kFinds<Fold>) {
      LOG(FATAL) << "a fold that finds has no scan";
    } else {
      Typed state = Unpack(start);
      const auto step = [&](int i, Typed before) {
        state = Fold::Append(before, Fold::Lift(Load<T>(elements, i), 0));
        Store(out, i, Fold::Finish(exclusive ? before : state));
      };
      if (const void* flags = restarts.flags) {
        const Typed seed = Unpack(restarts.seed);
        for (int i = 0; i < length; ++i) step(i, Load<bool>(flags, i) ? seed : state);
      } else {
        for (int i = 0; i < length; ++i) step(i, state);
      }
      return Pack(state);
    }
  }

  void Finish(State state, std::span<void* const> outputs) const override {
    Write(Unpack(state), outputs, 0);
  }

 private:
  using T = decltype(ElementOf(typename Fold::Result{}));
  using Typed = typename Fold::State;
  static_assert(sizeof(Typed) <= sizeof(State));

  WARPMILL_INLINE static void Write(Typed state, std::span<void* const> outputs, int i) {
    const typename Fold::Result result = Fold::Finish(state);
    if constexpr (folds::kFinds<Fold>) {
      Store(outputs[0], i, result.index);
      Store(outputs[1], i, result.element);
    } else {
      Store(outputs[0], i, result);
    }
  }

  static State Pack(Typed typed) {
    State state = {};
    std::memcpy(&state, &typed, sizeof(typed));
    return state;
  }
  static Typed Unpack(State state) {
    Typed typed;
    std::memcpy(&typed, &state, sizeof(typed));
    return typed;
  }
};

}  // namespace

const Folder& Folder::For(plan::Fold fold) {
  return plan::VisitFold(fold, []<class Fold>() -> const Folder& {
    static constexpr TypedFolder<Fold> kFolder;
    return kFolder;
  });
}

}  // namespace warpmill::backend::cpu
