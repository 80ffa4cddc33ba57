// Lazy arrays. Making one computes nothing and cannot fail: Client::Compute sends all that its
// arguments depend on as one job, and the daemon validates it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "warpmill/buffer.h"
#include "warpmill/type.h"

namespace warpmill {
namespace internal {
struct Node;
class Graph;
}  // namespace internal

// An input, a constant, or the result of an operation. Immutable, and cheap to copy.
//
// An input's elements are read when a job runs, not before. A buffer or a temporary container is
// kept alive; any other memory must outlive the jobs that use it.
class Array {
 public:
  explicit Array(const AnyBuffer& buffer);
  Array(Type type, std::span<const std::byte> elements,
        std::shared_ptr<const void> owner = nullptr);
  template <ElementRange R>
  explicit Array(R&& elements) : Array(FromRange(std::forward<R>(elements))) {}

  // A constant with no type of its own, like a Python number in NumPy: it takes the type of the
  // array that it meets. Changing it compiles nothing.
  template <Number T>
  Array(T number) : Array(Constant(number, std::nullopt)) {}  // NOLINT(google-explicit-constructor)

  // A constant of the given type.
  template <Number T>
  static Array Constant(T number, std::optional<Type> type = kTypeOf<T>) {
    if constexpr (std::same_as<T, bool>) return FromLiteral(number, type);
    else if constexpr (std::signed_integral<T>) return FromLiteral(int64_t{number}, type);
    else if constexpr (std::unsigned_integral<T>) return FromLiteral(uint64_t{number}, type);
    else return FromLiteral(double{number}, type);
  }

  // A scalar with exactly these bits, which are copied.
  static Array Scalar(Type type, std::span<const std::byte> element);
  template <Element T>
  static Array Scalar(T element) {
    return Scalar(kTypeOf<T>, std::as_bytes(std::span(&element, 1)));
  }

  // Element by element, with NumPy's meanings rather than those of C++: `/` of integers gives
  // FLOAT64, `%` has the sign of the divisor, and `&&` and `||` always compute both sides.
  friend Array operator==(const Array& a, const Array& b);
  friend Array operator!=(const Array& a, const Array& b);
  friend Array operator<(const Array& a, const Array& b);
  friend Array operator<=(const Array& a, const Array& b);
  friend Array operator>(const Array& a, const Array& b);
  friend Array operator>=(const Array& a, const Array& b);
  friend Array operator+(const Array& a, const Array& b);
  friend Array operator-(const Array& a, const Array& b);
  friend Array operator*(const Array& a, const Array& b);
  friend Array operator/(const Array& a, const Array& b);
  friend Array operator%(const Array& a, const Array& b);
  friend Array operator&&(const Array& a, const Array& b);
  friend Array operator||(const Array& a, const Array& b);
  friend Array operator&(const Array& a, const Array& b);
  friend Array operator|(const Array& a, const Array& b);
  friend Array operator^(const Array& a, const Array& b);
  friend Array operator<<(const Array& a, const Array& b);
  friend Array operator>>(const Array& a, const Array& b);
  Array operator-() const;
  Array operator!() const;
  Array operator~() const;

 private:
  friend internal::Graph;
  using Literal = std::variant<bool, int64_t, uint64_t, double>;

  Array(std::shared_ptr<const internal::Node> node, int result)
      : node_(std::move(node)), result_(result) {}

  static Array FromLiteral(Literal literal, std::optional<Type> type);

  template <ElementRange R>
  static Array FromRange(R&& elements) {
    if constexpr (std::ranges::borrowed_range<R>) {
      return {kTypeIn<R>, std::as_bytes(std::span(elements))};
    } else {
      const auto kept = std::make_shared<R>(std::forward<R>(elements));
      return {kTypeIn<R>, std::as_bytes(std::span(*kept)), kept};
    }
  }

  std::shared_ptr<const internal::Node> node_;
  int result_;  // Which of the node's.
};

// An array that lives on the device, for the jobs of the client that made it. It is released when
// the last Array that depends on it goes, or the client does, and is lost with the daemon
// or the connection.
class Resident : public Array {
 public:
  Type type() const;
  // In elements.
  size_t size() const;

 private:
  friend internal::Graph;
  explicit Resident(Array array) : Array(std::move(array)) {}
};

// The element-wise functions that have no operator. Each means what its namesake in NumPy does.
Array FloorDivide(const Array& a, const Array& b);
Array Minimum(const Array& a, const Array& b);
Array Maximum(const Array& a, const Array& b);
Array LogicalXor(const Array& a, const Array& b);
Array Abs(const Array& a);
Array Floor(const Array& a);
Array Ceil(const Array& a);
Array Sqrt(const Array& a);
Array Exp(const Array& a);
Array Log(const Array& a);
Array IsNan(const Array& a);
Array IsFinite(const Array& a);
Array Where(const Array& condition, const Array& if_true, const Array& if_false);
// Floats round towards zero; one that the integer type cannot hold fails the job.
Array Cast(const Array& a, Type type);
// The same bits, as another type of the same width.
Array BitCast(const Array& a, Type type);

}  // namespace warpmill
