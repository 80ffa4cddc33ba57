// Matchers and assertions for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/status_matchers.h"
#include "base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace warpmill {

using absl_testing::IsOk;
using absl_testing::IsOkAndHolds;

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Stands in for Abseil's StatusIs, whose compiled half the prebuilt Abseil lacks.
template <class Message>
auto StatusIs(absl::StatusCode code, const Message& message) {
  return testing::ResultOf(
      "status", [](const auto& outcome) -> absl::Status { return StatusOf(outcome); },
      testing::AllOf(testing::Property("code", &absl::Status::code, code),
                     testing::Property("message", &absl::Status::message, message)));
}

inline auto StatusIs(absl::StatusCode code) { return StatusIs(code, testing::_); }

}  // namespace warpmill

#define EXPECT_OK(...) EXPECT_THAT(::warpmill::StatusOf(__VA_ARGS__), ::warpmill::IsOk())
#define ASSERT_OK(...) ASSERT_THAT(::warpmill::StatusOf(__VA_ARGS__), ::warpmill::IsOk())

#define ASSERT_OK_AND_ASSIGN(target, ...) \
  WARPMILL_ASSERT_OK_AND_ASSIGN(WARPMILL_JOIN(result_, __LINE__), target, __VA_ARGS__)

#define WARPMILL_ASSERT_OK_AND_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                             \
  ASSERT_OK(result);                                       \
  target = *std::move(result)
