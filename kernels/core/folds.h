// What each reduction and scan means, on both backends. A fold has
//
//   State                      what it carries
//   Identity()                 the state that changes no other
//   Empty()                    the state of no elements
//   Lift(element, index)       the state of one element
//   Combine(earlier, later)    associative, float rounding aside
//   Append(earlier, later)     Combine, where `later` is known to lie wholly after `earlier`
//   MayChange(state, element)  false only if appending the element leaves the state as it is
//   Finish(state)              the result, of type Result
//   kCommutative               whether Combine may take its arguments in either order
#pragma once

#include "kernels/core/containers.h"
#include "kernels/core/functions.h"

namespace warpmill::kernels::folds {

// The part that all folds over a plain value share. `Self` adds Identity().
template <class Self, class Function, Element ResultType, Element StateType = ResultType>
struct ValueFold {
  using Result = ResultType;
  using State = StateType;
  static constexpr bool kCommutative = true;

  WARPMILL_INLINE static State Empty() { return Self::Identity(); }
  template <Element T>
  WARPMILL_INLINE static State Lift(T element, i64 /*index*/) {
    return Convert<State>(element);
  }
  WARPMILL_INLINE static State Combine(State earlier, State later) {
    return Function{}(earlier, later);
  }
  WARPMILL_INLINE static State Append(State earlier, State later) {
    return Combine(earlier, later);
  }
  template <Element T>
  WARPMILL_INLINE static bool MayChange(State /*state*/, T /*element*/) {
    return true;
  }
  WARPMILL_INLINE static Result Finish(State state) { return Convert<Result>(state); }
};

// Floats accumulate as double, and narrow integers in a whole register.
template <class T>
using Accumulator = Conditional<Float<T>, double, functions::Wrapping<T>>;

template <class T>
  requires Integer<T> || Float<T>
struct Sum : ValueFold<Sum<T>, functions::Add, T, Accumulator<T>> {
  WARPMILL_INLINE static Accumulator<T> Identity() { return Accumulator<T>(-0.0); }
  WARPMILL_INLINE static Accumulator<T> Empty() { return 0; }
};

// Whether subtraction undoes the fold exactly.
template <class Fold>
inline constexpr bool kIsIntegerSum = false;
template <Integer T>
inline constexpr bool kIsIntegerSum<Sum<T>> = true;

// How many elements there are, whatever they hold.
template <OneOf<i64> T>
struct Count : Sum<T> {
  template <Element Any>
  WARPMILL_INLINE static u64 Lift(Any /*element*/, i64 /*index*/) {
    return 1;
  }
};

template <class T>
  requires Integer<T> || Float<T>
struct Product : ValueFold<Product<T>, functions::Multiply, T, Accumulator<T>> {
  WARPMILL_INLINE static Accumulator<T> Identity() { return 1; }
};

template <Element T, bool kHighest>
struct Extreme : ValueFold<Extreme<T, kHighest>, functions::Extreme<kHighest>, T> {
  // Which zero or which NaN comes out depends on which came first.
  static constexpr bool kCommutative = !Float<T>;
  WARPMILL_INLINE static T Identity() { return kHighest ? Lowest<T>() : Highest<T>(); }
};
template <Element T>
using Min = Extreme<T, false>;
template <Element T>
using Max = Extreme<T, true>;

template <functions::Bitwise T>
struct And : ValueFold<And<T>, functions::And, T> {
  WARPMILL_INLINE static T Identity() { return T(-1); }
};

template <functions::Bitwise T>
struct Or : ValueFold<Or<T>, functions::Or, T> {
  WARPMILL_INLINE static T Identity() { return T(0); }
};

template <functions::Bitwise T>
struct Xor : ValueFold<Xor<T>, functions::Xor, T> {
  WARPMILL_INLINE static T Identity() { return T(0); }
};

// An element and its index, which is -1 if there was none.
template <class T>
struct Found {
  i64 index;
  T element;
};

// The first extreme element. Ties go by index, so that states combine in any order.
template <Element T, bool kHighest, bool kSkipNan>
struct ArgExtreme {
  using Result = Found<T>;
  using State = Found<T>;
  static constexpr bool kCommutative = true;

  WARPMILL_INLINE static State Identity() {
    if constexpr (kSkipNan) return {-1, QuietNan<T>()};
    else return {-1, Extreme<T, kHighest>::Identity()};
  }
  WARPMILL_INLINE static State Empty() { return Identity(); }
  WARPMILL_INLINE static State Lift(T element, i64 index) {
    return kSkipNan && IsNan(element) ? Identity() : State{index, element};
  }
  WARPMILL_INLINE static State Combine(State a, State b) {
    return u64(a.index) <= u64(b.index) ? Append(a, b) : Append(b, a);
  }
  WARPMILL_INLINE static State Append(State earlier, State later) {
    return MayChange(earlier, later.element) ? later : earlier;
  }
  WARPMILL_INLINE static bool MayChange(State state, T element) {
    return functions::Beats<kHighest, kSkipNan>{}(element, state.element) | (state.index < 0);
  }
  WARPMILL_INLINE static Result Finish(State state) { return state; }

  // Higher for an element that beats another. A NaN ranks highest: one that is skipped has no
  // state.
  WARPMILL_INLINE static BitsOf<T> RankOf(T element) {
    if constexpr (kSame<T, bool>) return element == kHighest;
    else return functions::SortCode<!kHighest, true>{}(element);
  }
};
template <class Fold>
inline constexpr bool kFinds = false;
template <Element T, bool kHighest, bool kSkipNan>
inline constexpr bool kFinds<ArgExtreme<T, kHighest, kSkipNan>> = true;

template <Element T>
using ArgMin = ArgExtreme<T, false, false>;
template <Element T>
using ArgMax = ArgExtreme<T, true, false>;
template <Float T>
using NanArgMin = ArgExtreme<T, false, true>;
template <Float T>
using NanArgMax = ArgExtreme<T, true, true>;

// `Fold`, started again at each head. A state covers the elements since the last head, and tells of
// the heads with `Heads`: an Or of flags, or a Sum that counts them.
template <class Fold, class Heads>
struct Segmented {
  struct State {
    typename Fold::State value;
    typename Heads::State heads;
  };
  static constexpr bool kCommutative = false;

  WARPMILL_INLINE static State Identity() { return {Fold::Identity(), Heads::Identity()}; }
  WARPMILL_INLINE static State Combine(const State& earlier, const State& later) {
    return {later.heads ? later.value : Fold::Append(earlier.value, later.value),
            Heads::Combine(earlier.heads, later.heads)};
  }
};

// Several folds side by side. The element is a tuple with one part for each.
template <class... Folds>
struct Each {
  using State = Tuple<typename Folds::State...>;
  static constexpr bool kCommutative = (Folds::kCommutative && ...);

  WARPMILL_INLINE static State Identity() { return MakeTuple(Folds::Identity()...); }
  WARPMILL_INLINE static State Empty() { return MakeTuple(Folds::Empty()...); }
  template <class Row>
  WARPMILL_INLINE static State Lift(const Row& row, i64 index) {
    return Zip([&]<int k, class Fold>() { return Fold::Lift(Get<k>(row), index); });
  }
  WARPMILL_INLINE static State Combine(const State& earlier, const State& later) {
    return Zip([&]<int k, class Fold>() { return Fold::Combine(Get<k>(earlier), Get<k>(later)); });
  }
  WARPMILL_INLINE static State Append(const State& earlier, const State& later) {
    return Zip([&]<int k, class Fold>() { return Fold::Append(Get<k>(earlier), Get<k>(later)); });
  }

  template <class Row>
  WARPMILL_INLINE static bool MayChange(const State& state, const Row& row) {
    bool may = false;
    StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
      may |= Nth<k, Folds...>::MayChange(Get<k>(state), Get<k>(row));
    });
    return may;
  }

  // The state whose k-th part is part.operator()<k, the k-th fold>().
  template <class Part>
  WARPMILL_INLINE static State Zip(Part part) {
    State state;
    StaticFor<sizeof...(Folds)>([&]<int k>(Constant<k>) {
      Get<k>(state) = part.template operator()<k, Nth<k, Folds...>>();
    });
    return state;
  }
};
template <class Fold>
inline constexpr bool kIsEach = false;
template <class... Folds>
inline constexpr bool kIsEach<Each<Folds...>> = true;

}  // namespace warpmill::kernels::folds
