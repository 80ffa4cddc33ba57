// Element types as run-time values.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "kernels/core/types.h"

namespace warpmill::plan {

// X(enumerator, name in messages, type in kernels), in the order of the protocol's enumeration.
#define WARPMILL_TYPES(X)            \
  X(kBool, "BOOL", bool)             \
  X(kInt8, "INT8", i8)               \
  X(kInt16, "INT16", i16)            \
  X(kInt32, "INT32", i32)            \
  X(kInt64, "INT64", i64)            \
  X(kUint8, "UINT8", u8)             \
  X(kUint16, "UINT16", u16)          \
  X(kUint32, "UINT32", u32)          \
  X(kUint64, "UINT64", u64)          \
  X(kFloat16, "FLOAT16", Float16)    \
  X(kBFloat16, "BFLOAT16", BFloat16) \
  X(kFloat32, "FLOAT32", float)      \
  X(kFloat64, "FLOAT64", double)

enum class Type : uint8_t {
#define X(enumerator, name, T) enumerator,
  WARPMILL_TYPES(X)
#undef X
};

// Calls `visit.template operator()<T>()` with the C++ type that `type` stands for.
template <class Visitor>
constexpr decltype(auto) VisitType(Type type, Visitor&& visit) {
  using namespace kernels;  // NOLINT(google-build-using-namespace)
  switch (type) {
#define X(enumerator, name, T) \
  case Type::enumerator:       \
    return visit.template operator()<T>();
    WARPMILL_TYPES(X)
#undef X
  }
  std::unreachable();
}

constexpr std::string_view Name(Type type) {
#define X(enumerator, name, T) name,
  constexpr std::string_view kNames[] = {WARPMILL_TYPES(X)};
#undef X
  return kNames[std::to_underlying(type)];
}

template <class Sink>
void AbslStringify(Sink& sink, Type type) {
  sink.Append(Name(type));
}

// In bytes.
constexpr int Width(Type type) {
  return VisitType(type, []<class T> { return int{sizeof(T)}; });
}
constexpr bool IsSigned(Type type) {
  return VisitType(type, []<class T> { return kernels::Signed<T>; });
}
constexpr bool IsInteger(Type type) {
  return VisitType(type, []<class T> { return kernels::Integer<T>; });
}
constexpr bool IsFloat(Type type) {
  return VisitType(type, []<class T> { return kernels::Float<T>; });
}

// The significant bits of a float type.
constexpr int Precision(Type type) {
  return type == Type::kFloat64   ? 53
         : type == Type::kFloat32 ? 24
         : type == Type::kFloat16 ? 11
                                  : 8;
}

constexpr Type UnsignedOfWidth(int width) {
  return width == 1   ? Type::kUint8
         : width == 2 ? Type::kUint16
         : width == 4 ? Type::kUint32
                      : Type::kUint64;
}

// A single element travels as its bits, in the low end of a word.
template <kernels::Element T>
constexpr uint64_t ToWord(T element) {
  return kernels::BitCast<kernels::BitsOf<T>>(element);
}
template <kernels::Element T>
constexpr T FromWord(uint64_t word) {
  return kernels::BitCast<T>(static_cast<kernels::BitsOf<T>>(word));
}

}  // namespace warpmill::plan
