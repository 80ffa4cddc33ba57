// Helpers for loops over arrays whose type is known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/types.h"
#include "server/plan/type.h"

// Compiles a function for AVX2 as well, and picks when the program is loaded. Clang cannot do so
// for templates, and ThreadSanitizer is not ready that early.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WARPMILL_VECTORISED [[gnu::target_clones("avx2", "default")]]
#else
#define WARPMILL_VECTORISED
#endif

namespace warpmill::backend::cpu {

// How loops hold a T. Compilers vectorise bytes and not bools, and any byte is a valid value.
template <class T>
using Stored = kernels::Conditional<kernels::kSame<T, bool>, uint8_t, T>;

template <class T>
WARPMILL_INLINE T Load(const void* array, int64_t i) {
  return T(static_cast<const Stored<T>*>(array)[i]);
}

// For a value that is checked and then relied on: a plain load from memory that a client is
// rewriting could be repeated in between.
template <class T>
WARPMILL_INLINE T LoadOnce(const void* array, int64_t i) {
  return static_cast<const volatile T*>(array)[i];
}

template <class T>
WARPMILL_INLINE void Store(void* array, int64_t i, T value) {
  static_cast<Stored<T>*>(array)[i] = value;
}

inline void* ElementAt(void* array, plan::Type type, int64_t i) {
  return static_cast<std::byte*>(array) + i * plan::Width(type);
}
inline const void* ElementAt(const void* array, plan::Type type, int64_t i) {
  return static_cast<const std::byte*>(array) + i * plan::Width(type);
}

// Stands in for T, to save an instantiation, where an integer's sign changes no bit of the answer.
template <class T>
using Signless = kernels::Conditional<kernels::Signed<T>, kernels::BitsOf<T>, T>;

// Like plan::VisitType, with the unsigned integer that is as wide as `type`.
template <class Visitor>
decltype(auto) VisitWidth(plan::Type type, Visitor&& visit) {
  switch (plan::Width(type)) {
    case 1:
      return visit.template operator()<uint8_t>();
    case 2:
      return visit.template operator()<uint16_t>();
    case 4:
      return visit.template operator()<uint32_t>();
    default:
      return visit.template operator()<uint64_t>();
  }
}

}  // namespace warpmill::backend::cpu
