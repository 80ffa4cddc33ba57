#include "server/plan/wire.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpmill::plan {
namespace {

// Floats take any number, rounded. Other types take only what they hold exactly.
template <kernels::Element T, class Number>
bool Holds(Number number) {
  if constexpr (kernels::Float<T>) {
    return true;
  } else if constexpr (kernels::Float<Number>) {
    return static_cast<Number>(kernels::Convert<T>(number)) == number;
  } else if constexpr (kernels::kSame<T, bool>) {
    return number == 0 || number == 1;
  } else {
    return std::in_range<T>(number);
  }
}

template <class Number>
absl::StatusOr<std::vector<std::byte>> Pack(const google::protobuf::RepeatedField<Number>& numbers,
                                            Type type) {
  return VisitType(type, [&]<class T>() -> absl::StatusOr<std::vector<std::byte>> {
    std::vector<std::byte> bytes(numbers.size() * sizeof(T));
    for (int i = 0; i < numbers.size(); ++i) {
      if (!Holds<T>(numbers[i])) {
        return absl::InvalidArgumentError(
            absl::StrCat(type, " cannot hold element ", i, ", which is ", numbers[i]));
      }
      const T element = kernels::Convert<T>(numbers[i]);
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
    return bytes;
  });
}

}  // namespace

static_assert(v1::BOOL == static_cast<int>(Type::kBool) + 1);
static_assert(v1::Type_MAX == static_cast<int>(Type::kFloat64) + 1);

absl::StatusOr<Type> FromWire(v1::Type type) {
  if (type == v1::TYPE_UNSPECIFIED) {
    return absl::InvalidArgumentError("is missing; name an element type, such as INT64");
  }
  if (!v1::Type_IsValid(type)) {
    return absl::InvalidArgumentError(
        absl::StrCat(static_cast<int>(type), " is not an element type that this daemon knows"));
  }
  return static_cast<Type>(type - 1);
}

v1::Type ToWire(Type type) { return static_cast<v1::Type>(static_cast<int>(type) + 1); }

absl::StatusOr<std::vector<std::byte>> FromNumbers(const v1::Numbers& numbers, Type type) {
  const bool ints = !numbers.ints().empty();
  const bool uints = !numbers.uints().empty();
  const bool floats = !numbers.floats().empty();
  if (ints + uints + floats > 1) {
    return absl::InvalidArgumentError("fills more than one of ints, uints and floats");
  }
  if (ints) return Pack(numbers.ints(), type);
  return uints ? Pack(numbers.uints(), type) : Pack(numbers.floats(), type);
}

v1::Numbers ToNumbers(std::span<const std::byte> elements, Type type) {
  v1::Numbers numbers;
  VisitType(type, [&]<class T> {
    for (size_t at = 0; at < elements.size(); at += sizeof(T)) {
      kernels::Conditional<kernels::kSame<T, bool>, uint8_t, T> element;
      std::memcpy(&element, &elements[at], sizeof(T));
      if constexpr (kernels::Float<T>) numbers.add_floats(kernels::Widen(element));
      else if constexpr (kernels::kSame<T, uint64_t>) numbers.add_uints(element);
      else numbers.add_ints(element);
    }
  });
  return numbers;
}

}  // namespace warpmill::plan
