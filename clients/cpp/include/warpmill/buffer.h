// Elements in this process's memory: results, and shared buffers to fill.
#pragma once

#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "warpmill/type.h"

namespace warpmill {

template <Element T>
class Buffer;

// A span that knows its type at run time, and keeps its memory alive. Copies share the elements.
// It stays valid after the client and the daemon are gone.
class AnyBuffer {
 public:
  // `bytes` holds whole, aligned elements. With no `owner`, the caller keeps them alive.
  AnyBuffer(Type type, std::span<std::byte> bytes, std::shared_ptr<const void> owner = nullptr,
            bool scalar = false)
      : type_(type), scalar_(scalar), bytes_(bytes), owner_(std::move(owner)) {}

  Type type() const { return type_; }
  // In elements.
  size_t size() const { return bytes_.size() / Width(type_); }
  bool empty() const { return bytes_.empty(); }
  // Whether this is one element that stands for itself at every index, such as a sum.
  bool scalar() const { return scalar_; }
  std::span<std::byte> bytes() const { return bytes_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  // Fails unless the elements are of type T.
  template <Element T>
  absl::StatusOr<Buffer<T>> As() const {
    if (type_ != kTypeOf<T>) return TypeMismatch(kTypeOf<T>);
    return Buffer<T>(*this);
  }

 protected:
  void CheckOneElement() const;

 private:
  absl::Status TypeMismatch(Type wanted) const;

  Type type_;
  bool scalar_;
  std::span<std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

// An AnyBuffer of known type: a contiguous range, which converts to std::span<T>.
template <Element T>
class Buffer : public AnyBuffer {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  T* data() const { return reinterpret_cast<T*>(bytes().data()); }
  size_t size() const { return bytes().size() / sizeof(T); }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }
  T& operator[](size_t index) const { return data()[index]; }

  // The only element, as of a sum. There must be exactly one.
  T item() const {
    CheckOneElement();
    return *data();
  }

 private:
  friend AnyBuffer;
  explicit Buffer(AnyBuffer buffer) : AnyBuffer(std::move(buffer)) {}
};

// A vector, an array or a span of elements.
template <class R>
concept ElementRange =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Element<std::ranges::range_value_t<R>> && !std::derived_from<std::remove_cvref_t<R>, AnyBuffer>;

template <ElementRange R>
inline constexpr Type kTypeIn = kTypeOf<std::ranges::range_value_t<R>>;

}  // namespace warpmill
