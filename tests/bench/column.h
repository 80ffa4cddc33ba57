// Typed arrays on the device. This header and the others that nvcc reads include nothing of the
// product, so that a change to it never recompiles CUB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace warpmill::bench {

// X(enumerator, name in a row, name in a plan, C++ type)
#define WARPMILL_BENCH_TYPES(X)      \
  X(kU8, "u8", "UINT8", uint8_t)     \
  X(kU16, "u16", "UINT16", uint16_t) \
  X(kU32, "u32", "UINT32", uint32_t) \
  X(kU64, "u64", "UINT64", uint64_t) \
  X(kI8, "i8", "INT8", int8_t)       \
  X(kI16, "i16", "INT16", int16_t)   \
  X(kI32, "i32", "INT32", int32_t)   \
  X(kI64, "i64", "INT64", int64_t)   \
  X(kF32, "f32", "FLOAT32", float)   \
  X(kF64, "f64", "FLOAT64", double)

enum class Type : uint8_t {
#define X(enumerator, row_name, plan_name, T) enumerator,
  WARPMILL_BENCH_TYPES(X)
#undef X
};

struct TypeFacts {
  Type type;
  std::string_view row_name;
  std::string_view plan_name;
  size_t width;
};

inline constexpr TypeFacts kTypes[] = {
#define X(enumerator, row_name, plan_name, T) {Type::enumerator, row_name, plan_name, sizeof(T)},
    WARPMILL_BENCH_TYPES(X)
#undef X
};

constexpr const TypeFacts& FactsOf(Type type) { return kTypes[static_cast<int>(type)]; }

// Calls `visit.template operator()<T>()` with the C++ type that `type` stands for.
template <class Visitor>
auto VisitType(Type type, Visitor visit) {
  switch (type) {
#define X(enumerator, row_name, plan_name, T) \
  case Type::enumerator:                      \
    return visit.template operator()<T>();
    WARPMILL_BENCH_TYPES(X)
#undef X
  }
  std::abort();
}

// A view. Its length is 32-bit because CUB is at its fastest with such offsets.
struct Column {
  Type type;
  int length;
  void* data;

  size_t bytes() const { return length * FactsOf(type).width; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

}  // namespace warpmill::bench
