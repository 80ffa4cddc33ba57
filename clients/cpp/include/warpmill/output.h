// What to ask of a job, and what comes back.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "warpmill/array.h"
#include "warpmill/buffer.h"
#include "warpmill/type.h"

namespace warpmill {

enum class Place : uint8_t {
  kPooled,    // Through the client's shared memory; for a remote client, in streams.
  kInline,    // In the reply, if it is small enough.
  kResident,  // Left on the device.
};

// An array to compute, and where to put it.
struct Output {
  Output(Array array, std::variant<Place, AnyBuffer> target = Place::kPooled)  // NOLINT: implicit
      : array(std::move(array)), target(std::move(target)) {}

  Array array;
  std::variant<Place, AnyBuffer> target;
  // If given, the call fails unless the result is of this type.
  std::optional<Type> type;
};

// Puts the result at the start of `destination`, which must be of its type and long enough, and
// may overlap an input. Only the client's own shared memory is written with no copy. After a
// failure, the contents are unspecified.
inline Output Into(Array array, AnyBuffer destination) {
  return {std::move(array), std::move(destination)};
}
template <ElementRange R>
  requires std::ranges::borrowed_range<R>
Output Into(Array array, R&& destination) {
  return {std::move(array), AnyBuffer(kTypeIn<R>, std::as_writable_bytes(std::span(destination)))};
}

// A Resident exactly if the output's target was Place::kResident.
using Result = std::variant<AnyBuffer, Resident>;

namespace internal {

// In these, T is a template argument of Client::Compute: an element type, AnyBuffer or Resident.
template <class T>
Output Want(Output output) {
  if constexpr (Element<T>) output.type = kTypeOf<T>;
  else if constexpr (std::same_as<T, Resident>) output.target = Place::kResident;
  return output;
}

template <class T>
auto Take(Result& result) {
  if constexpr (Element<T>) return *std::get<AnyBuffer>(result).As<T>();
  else return std::get<T>(std::move(result));
}

template <class... T>
auto Unpack(absl::StatusOr<std::vector<Result>> results) {
  const auto take_all = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    if constexpr (sizeof...(T) == 1) return Take<T...>(results->front());
    else return std::tuple(Take<T>((*results)[kIndex])...);
  };
  constexpr std::index_sequence_for<T...> kAll;
  using Unpacked = absl::StatusOr<decltype(take_all(kAll))>;
  return results.ok() ? Unpacked(take_all(kAll)) : Unpacked(results.status());
}

}  // namespace internal
}  // namespace warpmill
