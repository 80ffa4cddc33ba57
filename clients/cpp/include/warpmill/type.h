// Element types, as C++ types and as run-time values.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace warpmill {

// Numbered as in the protocol.
enum class Type : uint8_t {
  kBool = 1,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

// In bytes.
int Width(Type type);
// As the protocol and its messages spell it, such as "FLOAT32".
std::string_view Name(Type type);

template <class Sink>
void AbslStringify(Sink& sink, Type type) {
  sink.Append(Name(type));
}

// The 16-bit floats only carry bits. Cast() converts them.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// A C++ number that has an element type.
template <class T>
concept Number = (std::integral<T> || std::floating_point<T>) && sizeof(T) <= 8 &&
                 (std::integral<T> || sizeof(T) >= 4);

template <class T>
concept Element = Number<T> || std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <Element T>
inline constexpr Type kTypeOf = [] {
  if constexpr (std::same_as<T, bool>) return Type::kBool;
  else if constexpr (std::same_as<T, Float16>) return Type::kFloat16;
  else if constexpr (std::same_as<T, BFloat16>) return Type::kBFloat16;
  else if constexpr (std::floating_point<T>)
    return sizeof(T) == 4 ? Type::kFloat32 : Type::kFloat64;
  else {
    const Type narrowest = std::signed_integral<T> ? Type::kInt8 : Type::kUint8;
    return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}();

}  // namespace warpmill
