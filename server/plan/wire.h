// Types and elements as the protocol spells them. An error's message lacks the name of the field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/plan/type.h"
#include "warpmill/v1/array.pb.h"

namespace warpmill::plan {

// No array is longer, so that sizes in bytes, and sums of a plan's worth of them, cannot overflow.
inline constexpr int64_t kMaxLength = int64_t{1} << 44;

absl::StatusOr<Type> FromWire(v1::Type type);
v1::Type ToWire(Type type);

absl::StatusOr<std::vector<std::byte>> FromNumbers(const v1::Numbers& numbers, Type type);
v1::Numbers ToNumbers(std::span<const std::byte> elements, Type type);

}  // namespace warpmill::plan
