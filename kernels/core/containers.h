// Containers whose every index is known at compile time, so that they live in registers.
#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

template <class T, int kSize>
struct Array {
  T items[kSize];

  WARPMILL_INLINE constexpr T& operator[](int i) { return items[i]; }
  WARPMILL_INLINE constexpr const T& operator[](int i) const { return items[i]; }
};

template <int kValue>
struct Constant {
  static constexpr int value = kValue;
};

// Calls `visit(Constant<i>{})` for each i below kCount, for bodies that need i in a template.
template <int kCount, class Visit>
WARPMILL_INLINE constexpr void StaticFor(Visit&& visit) {
  if constexpr (kCount > 0) {
    StaticFor<kCount - 1>(visit);
    visit(Constant<kCount - 1>{});
  }
}

template <class... Types>
struct Tuple {
  static constexpr int kSize = 0;
};
template <class Only>
struct Tuple<Only> {
  static constexpr int kSize = 1;
  Only first;
};
template <class First, class Second, class... Rest>
struct Tuple<First, Second, Rest...> {
  static constexpr int kSize = 2 + sizeof...(Rest);
  First first;
  Tuple<Second, Rest...> rest;
};

WARPMILL_INLINE constexpr Tuple<> MakeTuple() { return {}; }
template <class First, class... Rest>
WARPMILL_INLINE constexpr Tuple<First, Rest...> MakeTuple(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) return {first};
  else return {first, MakeTuple(rest...)};
}

template <int kIndex, class TupleType>
WARPMILL_INLINE constexpr auto& Get(TupleType& tuple) {
  if constexpr (kIndex == 0) return tuple.first;
  else return Get<kIndex - 1>(tuple.rest);
}

template <int kIndex, class First, class... Rest>
struct NthType : NthType<kIndex - 1, Rest...> {};
template <class First, class... Rest>
struct NthType<0, First, Rest...> {
  using Type = First;
};
template <int kIndex, class... Types>
using Nth = typename NthType<kIndex, Types...>::Type;

template <int kIndex, class TupleType>
struct ElementOfTuple;
template <int kIndex, class... Types>
struct ElementOfTuple<kIndex, Tuple<Types...>> : NthType<kIndex, Types...> {};
template <int kIndex, class TupleType>
using TupleElement = typename ElementOfTuple<kIndex, TupleType>::Type;

// function(leading..., the tuple's elements...).
template <class Function, class TupleType, class... Leading>
WARPMILL_INLINE constexpr auto Apply(Function&& function, const TupleType& tuple,
                                     const Leading&... leading) {
  if constexpr (TupleType::kSize == 0) return function(leading...);
  else if constexpr (TupleType::kSize == 1) return function(leading..., tuple.first);
  else return Apply(function, tuple.rest, leading..., tuple.first);
}

// Consecutive elements that move in one access of up to 16 bytes. Narrow ones stay packed, several
// to a register.
template <class T, int kSize>
struct alignas(Min<int>(16, kSize * sizeof(T))) Vector {
  static_assert((kSize & (kSize - 1)) == 0);
  using Word = UnsignedOfWidth<Max<int>(sizeof(T), Min<int>(4, kSize * sizeof(T)))>;
  static constexpr int kPerWord = int{sizeof(Word)} / int{sizeof(T)};
  static constexpr int kWords = kSize / kPerWord;

  Word words[kWords];

  WARPMILL_INLINE constexpr T operator[](int i) const {
    return BitCast<T>(BitsOf<T>(words[i / kPerWord] >> Shift(i)));
  }

  // Element i must still be zero bits.
  WARPMILL_INLINE constexpr void Put(int i, T element) {
    words[i / kPerWord] |= Word(Word(BitCast<BitsOf<T>>(element)) << Shift(i));
  }

  // The vector of element(0), element(1) and so on.
  template <class Function>
  WARPMILL_INLINE static constexpr Vector Of(Function element) {
    Vector vector{};
    WARPMILL_UNROLL
    for (int i = 0; i < kSize; ++i) vector.Put(i, element(i));
    return vector;
  }

 private:
  WARPMILL_INLINE static constexpr int Shift(int i) { return i % kPerWord * 8 * int{sizeof(T)}; }
};

}  // namespace warpmill::kernels
