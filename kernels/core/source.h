#pragma once

#include "kernels/core/containers.h"

namespace warpmill::kernels {

// One that the column does not have means nothing.
template <class T>
struct Neighbours {
  T previous;
  T current;
  T next;
};

// A column that gives each element together with those beside it. Only what is used gets loaded.
template <class T>
struct WithNeighbours {
  const T* column;
  i64 length;

  WARPMILL_INLINE T Before(i64 index) const { return column[Max<i64>(index - 1, 0)]; }
  WARPMILL_INLINE T After(i64 index) const { return column[index + (index + 1 < length ? 1 : 0)]; }
  WARPMILL_INLINE Neighbours<T> operator[](i64 index) const {
    return {Before(index), column[index], After(index)};
  }
};

// A lazy table: row i is function(i, columns[i]...), a Tuple. A column is a pointer or a
// WithNeighbours. This is how an expression becomes the input of a kernel.
template <class Function, class... Columns>
struct Source {
  Function function;
  Tuple<Columns...> columns;

  WARPMILL_INLINE auto operator[](i64 index) const {
    return Apply([&](Columns... column) { return function(index, column[index]...); }, columns);
  }
};

template <class Function, class... Columns>
WARPMILL_INLINE Source<Function, Columns...> MakeSource(Function function, Columns... columns) {
  return {function, MakeTuple(columns...)};
}

template <class SourceType>
using RowOf = decltype((*static_cast<const SourceType*>(nullptr))[0]);

}  // namespace warpmill::kernels
