#pragma once

#include "kernels/core/containers.h"

namespace warpmill::kernels {

template <class T>
struct Neighbours {
  T previous;  // At index 0, the same as `current`.
  T current;
};

// A column that gives each element together with the one before it.
template <class T>
struct WithPrevious {
  const T* column;

  WARPMILL_INLINE Neighbours<T> operator[](i64 index) const {
    return {column[Max<i64>(index - 1, 0)], column[index]};
  }
};

// A lazy table: row i is function(i, columns[i]...), a Tuple. A column is a pointer or a
// WithPrevious. This is how an expression becomes the input of a kernel.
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
