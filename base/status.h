// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define ASSIGN_OR_RETURN(target, ...) \
  WARPMILL_ASSIGN_OR_RETURN(WARPMILL_JOIN(result_, __LINE__), target, __VA_ARGS__)

#define WARPMILL_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)

#define WARPMILL_JOIN(a, b) WARPMILL_JOIN_TOKENS(a, b)
#define WARPMILL_JOIN_TOKENS(a, b) a##b
